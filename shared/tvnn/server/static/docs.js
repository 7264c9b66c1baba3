// swagger-ui/ holds files of the npm package swagger-ui-dist 5.36.0, unchanged.
SwaggerUIBundle({ url: "openapi.json", dom_id: "#docs", validatorUrl: null });
