# Nothing enters or leaves a tvnn pod unless a policy below allows it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: tvnn-deny-by-default
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/part-of: tvnn
  policyTypes: [Ingress, Egress]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: tvnn-forecast-api
spec:
  podSelector:
    matchExpressions:
      - key: app.kubernetes.io/name
        operator: In
        values: [tvnn-forecast, tvnn-web]
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: 8000
---
# vLLM checks no key. Of a pattern pod's ports, only the gateway's is open.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: tvnn-keep-vllm-private
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: tvnn-pattern
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: 8001
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: tvnn-web-to-pattern
spec:
  podSelector:
    matchExpressions:
      - key: app.kubernetes.io/name
        operator: In
        values: [tvnn-forecast, tvnn-web]
  policyTypes: [Egress]
  egress:
    - to:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: tvnn-pattern
      ports:
        - port: 8001
    # DNS, at any address, because clusters differ in where they run it.
    - ports:
        - port: 53
          protocol: UDP
        - port: 53
          protocol: TCP
