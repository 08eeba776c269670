package dev.firepit.http.peer;

/** Stops a handler whose request another host has already answered. It is no failure, and nothing more is sent. */
public final class ForwardedException extends RuntimeException {
    private static final long serialVersionUID = 1;

    ForwardedException() {
        super("another host has answered the request", null, false, false);
    }
}
