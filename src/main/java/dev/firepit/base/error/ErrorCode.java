package dev.firepit.base.error;

import java.util.Locale;

/** Why a call was refused. The names are public and stable; each has the HTTP status that fits it. */
public enum ErrorCode {
    INVALID_REQUEST(400),
    UNKNOWN_USER(400),
    COMMAND_NOT_FOUND(400),
    COMMAND_NOT_EXECUTABLE(400),
    NOT_A_DIRECTORY(400),
    IS_A_DIRECTORY(400),
    SIZE_BEYOND_HOST(400),
    UNAUTHORIZED(401),
    PERMISSION_DENIED(403),
    /** The key's scope doesn't cover the call. */
    FORBIDDEN(403),
    ROUTE_NOT_FOUND(404),
    SANDBOX_NOT_FOUND(404),
    TEMPLATE_NOT_FOUND(404),
    BUILD_NOT_FOUND(404),
    UPLOAD_NOT_FOUND(404),
    CHECKPOINT_NOT_FOUND(404),
    SECRET_NOT_FOUND(404),
    VOLUME_NOT_FOUND(404),
    APPROVAL_NOT_FOUND(404),
    TENANT_NOT_FOUND(404),
    KEY_NOT_FOUND(404),
    WEBHOOK_NOT_FOUND(404),
    HOST_NOT_FOUND(404),
    LINK_NOT_FOUND(404),
    PROCESS_NOT_FOUND(404),
    FILE_NOT_FOUND(404),
    /** Raised only by the code interpreter. */
    CONTEXT_NOT_FOUND(404),
    METHOD_NOT_ALLOWED(405),
    NOT_ACCEPTABLE(406),
    WRONG_STATE(409),
    FILE_EXISTS(409),
    DIRECTORY_NOT_EMPTY(409),
    NAME_TAKEN(409),
    VOLUME_IN_USE(409),
    IDEMPOTENCY_KEY_REUSED(409),
    /** A row of the catalog can't be read. */
    RECORD_DAMAGED(409),
    SNAPSHOT_DAMAGED(409),
    SNAPSHOT_INCOMPATIBLE(409),
    /** A background command's result was dropped, because a sandbox keeps only a limited number. */
    RESULT_DROPPED(410),
    /** Raised only in E2B's streams; the native API reports lost output as a gap. */
    OUTPUT_LOST(410),
    /** What the call would change isn't at the version in its {@code If-Match}. */
    PRECONDITION_FAILED(412),
    TOO_LARGE(413),
    UNSUPPORTED_MEDIA_TYPE(415),
    /** A template's image, step or start command failed. */
    BUILD_FAILED(422),
    NO_CAPACITY(429),
    QUOTA_EXCEEDED(429),
    RATE_LIMITED(429),
    INTERNAL(500),
    /** The host lacks something, or refused a step. */
    HOST_FAULT(500),
    BAD_SETTING(500),
    VMM_FAULT(500),
    /** The guest's agent is gone, too slow, or broke the protocol. */
    GUEST_FAULT(502),
    PORT_CLOSED(502),
    /** A provider gave no token for a secret. */
    RENEWAL_FAILED(502),
    NOT_READY(503),
    /** Another process has locked the catalog. */
    CATALOG_BUSY(503),
    /** The fleet's PostgreSQL doesn't answer. */
    CATALOG_UNAVAILABLE(503),
    /** The fleet's bucket doesn't answer, or a snapshot hasn't reached it. */
    BUCKET_UNAVAILABLE(503),
    /** The host that has the sandbox or build doesn't answer. */
    HOST_UNREACHABLE(503),
    /** The host's lease has lapsed. */
    HOST_FENCED(503),
    /** Another host took the sandbox during the call. */
    SANDBOX_MOVED(503),
    /** Raised by clients only. */
    SERVER_UNREACHABLE(503),
    /** A wait for another operation on a sandbox ran out, or a command in one of E2B's streams did. */
    TIMED_OUT(504),
    GUEST_DISK_FULL(507),
    VOLUME_FULL(507),
    STORE_FULL(507);

    private final int status;

    ErrorCode(int status) {
        this.status = status;
    }

    public int status() {
        return status;
    }

    /** The code as clients see it, such as {@code sandbox_not_found}. */
    public String wireName() {
        return name().toLowerCase(Locale.ROOT);
    }

    /** Whether the cause is only that the host is out of memory or disk space. */
    public boolean isOutOfCapacity() {
        return this == NO_CAPACITY || this == STORE_FULL;
    }
}
