package dev.firepit.http.core;

import java.util.Map;

/** A whole response that reports a failure, in the format of one API. */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
public record ErrorResponse(int status, Map<String, String> headers, byte[] body) {}
