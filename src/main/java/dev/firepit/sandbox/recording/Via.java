package dev.firepit.sandbox.recording;

import java.util.Locale;

/** The interface through which a client reached a sandbox. */
public enum Via {
    API,
    /** The native API's WebSocket for terminals. */
    TERMINAL,
    E2B,
    MCP;

    public String wireName() {
        return name().toLowerCase(Locale.ROOT);
    }
}
