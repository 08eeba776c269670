package dev.firepit.http.api.request;

/** A record that a client sends as JSON. {@link RequestDocumentReader} reads those that routes take. */
public interface RequestDocument {}
