# docker compose -f deploy/compose.nats.yml up -d
# Other machines reach this port, so it takes TLS and passwords. docs/nodes.md makes both.
name: smallcode-broker

services:
  nats:
    image: nats:2.15.3
    command: [-c, /etc/nats.conf]
    restart: unless-stopped
    environment:
      NATS_LISTEN: 0.0.0.0:4222
      NATS_CERTIFICATE: /etc/broker/certificate.pem
      NATS_KEY: /etc/broker/key.pem
      NATS_STORE: /tmp/packs
      NATS_UP_PASSWORD: ${NATS_UP_PASSWORD:?the password of orchestrators}
      NATS_NODE_PASSWORD: ${NATS_NODE_PASSWORD:?the password of nodes}
    ports: ["4222:4222"]
    volumes:
      - ./nats.conf:/etc/nats.conf:ro
      - ${NATS_CERTIFICATE:?the certificate's file}:/etc/broker/certificate.pem:ro
      - ${NATS_KEY:?the key's file}:/etc/broker/key.pem:ro
