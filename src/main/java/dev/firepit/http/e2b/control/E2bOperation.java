package dev.firepit.http.e2b.control;

import dev.firepit.tenant.Scope;
import io.quarkus.runtime.annotations.RegisterForReflection;
import jakarta.ws.rs.NameBinding;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Marks a resource method of E2B's control plane. A GET needs {@link Scope#READ}, and any other method {@link
 * Scope#USE}.
 */
@NameBinding
@Target({ElementType.METHOD, ElementType.TYPE})
@Retention(RetentionPolicy.RUNTIME)
@RegisterForReflection
public @interface E2bOperation {
    String SANDBOX = "/sandboxes/([^/]+)";
    String TEMPLATE = "/templates/([^/]+)";
    String SECRET = "/secrets/([^/]+)";

    /** The route's name in traces, after its method. It has the form of a regular expression for the route's paths. */
    String value() default "";

    /** Whether the route needs {@link Scope#USE} even though it is a GET. */
    boolean writes() default false;
}
