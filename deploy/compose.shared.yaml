# Serves other people, behind a reverse proxy on this machine that provides TLS:
#   docker compose -f deploy/compose.yaml -f deploy/compose.shared.yaml up --build --wait
x-keys: &keys
  TVNN_API_KEYS: ${TVNN_API_KEYS:?set it to one or more keys, separated by commas}
  TVNN_ALLOW_NO_KEYS: "false"

services:
  forecast:
    environment:
      <<: *keys
      TVNN_ALLOWED_HOSTS: forecast,localhost,${TVNN_ALLOWED_HOSTS:?set it to the proxy's host name}
  pattern:
    environment:
      <<: *keys
      TVNN_ALLOWED_HOSTS: pattern,localhost,${TVNN_ALLOWED_HOSTS:?set it to the proxy's host name}
