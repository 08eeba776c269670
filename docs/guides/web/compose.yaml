services:
  web:
    build:
      context: .
      args: [IMAGE]
    ports: ["8080:80"]
    restart: unless-stopped
    init: true
