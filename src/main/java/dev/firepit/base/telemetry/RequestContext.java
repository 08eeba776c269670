package dev.firepit.base.telemetry;

import dev.firepit.base.host.Ids;
import io.opentelemetry.api.trace.Span;
import io.opentelemetry.api.trace.StatusCode;
import io.opentelemetry.api.trace.Tracer;
import io.opentelemetry.context.Context;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;
import org.jboss.logging.MDC;

/**
 * The ids and fields of one request, for the log, the trace and the audit log. The static methods act on the current
 * thread's request, if it has one.
 */
public final class RequestContext {
    private static final String SANDBOX = "sandboxId";
    private static final ThreadLocal<RequestContext> CURRENT = new ThreadLocal<>();

    private final String id = Ids.ofRequest();
    private final Tracer tracer;
    private final Span span;
    private final Map<String, String> fields = new ConcurrentHashMap<>();
    private final List<String> createdIds = new CopyOnWriteArrayList<>();

    private volatile Cause cause = new Cause(Cause.Type.REQUEST.wireName(), id, null, null);

    RequestContext(Tracer tracer, Span span) {
        this.tracer = tracer;
        this.span = span;
        set("requestId", id);
        if (span.isRecording()) {
            fields.put("traceId", span.getSpanContext().getTraceId());
        }
    }

    public String id() {
        return id;
    }

    /** Binds this thread to the request permanently, so it must be a thread that ends with the request. */
    public void enter() {
        CURRENT.set(this);
        fields.forEach(MDC::put);
    }

    /** Runs a step with the request's log fields set, on a thread that doesn't belong to the request. */
    public void runWithLogFields(Runnable step) {
        fields.forEach(MDC::put);
        try {
            step.run();
        } finally {
            fields.keySet().forEach(MDC::remove);
        }
    }

    public void setTenant(String name) {
        set("tenant", name);
    }

    public void setKey(String keyId, String keyName) {
        cause = new Cause(cause.type(), id, keyId, keyName);
    }

    /** The request as the cause of what it does. */
    public Cause cause() {
        return cause;
    }

    static Optional<Cause> currentCause() {
        return Optional.ofNullable(CURRENT.get()).map(RequestContext::cause);
    }

    /** Names the request's span. The name must come from a small fixed set, so it must not contain an id. */
    public void setOperation(String name) {
        span.updateName(name);
    }

    private void set(String field, String value) {
        fields.put(field, value);
        span.setAttribute("firepit." + field, value);
        if (equals(CURRENT.get())) {
            MDC.put(field, value);
        }
    }

    /** Adds the sandbox's id to whatever this thread logs from here on. */
    public static void setSandbox(String sandbox) {
        if (!Ids.isWellFormed(sandbox)) {
            return;
        }
        MDC.put(SANDBOX, sandbox);
        RequestContext request = CURRENT.get();
        if (request != null && !request.fields.containsKey(SANDBOX)) {
            request.set(SANDBOX, sandbox);
        }
    }

    /** Records the id of a resource that the request created, for the audit log. */
    public static void recordCreated(String id) {
        Optional.ofNullable(CURRENT.get()).ifPresent(request -> request.createdIds.add(id));
    }

    /** Returns the first sandbox that the request acted on. */
    public Optional<String> sandbox() {
        return Optional.ofNullable(fields.get(SANDBOX));
    }

    public List<String> createdIds() {
        return List.copyOf(createdIds);
    }

    static <T> T inSpan(String name, Supplier<T> step) {
        RequestContext request = CURRENT.get();
        if (request == null || !request.span.isRecording()) {
            return step.get();
        }
        Span child = request.tracer
                .spanBuilder(name)
                .setParent(Context.root().with(request.span))
                .startSpan();
        try {
            return step.get();
        } catch (RuntimeException e) {
            child.setStatus(StatusCode.ERROR);
            throw e;
        } finally {
            child.end();
        }
    }

    /** Ends the request's span. The status is 0 if the client disconnected first. */
    public void end(int status) {
        if (status > 0) {
            span.setAttribute("http.response.status_code", status);
        }
        if (status >= 500) {
            span.setStatus(StatusCode.ERROR);
        }
        span.end();
    }
}
