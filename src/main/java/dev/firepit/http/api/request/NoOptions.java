package dev.firepit.http.api.request;

import io.quarkus.runtime.annotations.RegisterForReflection;

/** The body of a route that takes no options. It is still read, so that an option is refused rather than ignored. */
@RegisterForReflection
public record NoOptions() implements RequestDocument {}
