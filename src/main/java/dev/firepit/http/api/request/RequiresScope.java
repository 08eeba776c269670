package dev.firepit.http.api.request;

import dev.firepit.tenant.Scope;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/** The scope that a route's caller must have. A route without this needs {@link Scope#USE}. */
@Target(ElementType.METHOD)
@Retention(RetentionPolicy.RUNTIME)
@RegisterForReflection
public @interface RequiresScope {
    Scope value();

    /** Whether the key must be of the operator's tenant too. */
    boolean operator() default false;
}
