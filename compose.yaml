# docs/install.md tells how to set the password and make a token.
name: brain

services:
  brain:
    build: .
    # The server answers to its host's name, by which other services of this file reach it.
    hostname: brain
    user: "${NOTES_OWNER:-1000:1000}"
    ports:
      - "127.0.0.1:${PORT:-3000}:3000"
    volumes:
      - type: bind
        source: "${NOTES:?Set NOTES to the absolute path of your vault}"
        target: /notes
        bind:
          create_host_path: false
      - home:/brain
    # The engine is no child of the server, so something must reap it.
    init: true
    restart: unless-stopped
    read_only: true
    tmpfs:
      - /tmp
    cap_drop:
      - ALL
    security_opt:
      - no-new-privileges:true

volumes:
  home:
