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

/** One request, as the log, the trace and the audit log know it. The static methods act on this thread's, if any. */
public final class RequestContext {
    private static final String SANDBOX = "sandboxId";
    private static final ThreadLocal<RequestContext> CURRENT = new ThreadLocal<>();

    private final String id = Ids.ofRequest();
    private final Tracer tracer;
    private final Span span;
    private final Map<String, String> fields = new ConcurrentHashMap<>();
    private final List<String> made = new CopyOnWriteArrayList<>();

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

    /** Ties this thread to the call for good, so it must be one that ends with the request. */
    public void enter() {
        CURRENT.set(this);
        fields.forEach(MDC::put);
    }

    /** Runs a step that logs about the call, on a thread that isn't its own. */
    public void logging(Runnable step) {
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

    /** The name must be one of a few, so no id may be in it. */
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

    /** From here on, what this thread logs is about that sandbox. */
    public static void concerns(String sandbox) {
        if (!Ids.isWellFormed(sandbox)) {
            return;
        }
        MDC.put(SANDBOX, sandbox);
        RequestContext call = CURRENT.get();
        if (call != null && !call.fields.containsKey(SANDBOX)) {
            call.set(SANDBOX, sandbox);
        }
    }

    /** Notes the id of something new, for the audit log. */
    public static void noteMade(String id) {
        Optional.ofNullable(CURRENT.get()).ifPresent(call -> call.made.add(id));
    }

    /** The first that it concerned. */
    public Optional<String> sandbox() {
        return Optional.ofNullable(fields.get(SANDBOX));
    }

    public List<String> made() {
        return List.copyOf(made);
    }

    static <T> T step(String name, Supplier<T> step) {
        RequestContext call = CURRENT.get();
        if (call == null || !call.span.isRecording()) {
            return step.get();
        }
        Span child = call.tracer
                .spanBuilder(name)
                .setParent(Context.root().with(call.span))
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

    /** The status is 0 if the client left first. */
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
