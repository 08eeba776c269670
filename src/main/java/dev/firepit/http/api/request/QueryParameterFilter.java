package dev.firepit.http.api.request;

import static dev.firepit.base.error.ErrorCode.INVALID_REQUEST;

import dev.firepit.base.error.FirepitException;
import io.vertx.core.MultiMap;
import io.vertx.ext.web.RoutingContext;
import io.vertx.ext.web.handler.HttpException;
import jakarta.ws.rs.BeanParam;
import jakarta.ws.rs.QueryParam;
import jakarta.ws.rs.container.ResourceInfo;
import java.lang.reflect.Executable;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.eclipse.microprofile.openapi.annotations.Operation;
import org.jboss.resteasy.reactive.server.ServerRequestFilter;

/**
 * Checks a request's query against its route's parameters. By default, JAX-RS ignores a misspelled name, takes the
 * first of two values, and reads any typo as false.
 */
public final class QueryParameterFilter {
    @ServerRequestFilter
    public void check(ResourceInfo route, RoutingContext context) {
        // Only native routes are operations of the OpenAPI document. E2B's ignore unknown parameters.
        if (context.request().query() != null && route.getResourceMethod().isAnnotationPresent(Operation.class)) {
            check(context, parameters(route.getResourceMethod()));
        }
    }

    public static void check(RoutingContext context, Map<String, Class<?>> parameters) {
        MultiMap query = decode(context);
        // Iterate over the entries, because the map's lookups ignore case and JAX-RS doesn't.
        for (var entry : query) {
            String name = entry.getKey();
            Class<?> type = parameters.get(name);
            if (type == null) {
                throw FirepitException.invalid(
                        name,
                        "unknown query parameter; this route takes "
                                + (parameters.isEmpty() ? "none" : String.join(", ", parameters.keySet())));
            }
            if (type != List.class && query.getAll(name).size() > 1) {
                throw FirepitException.invalid(name, "appears twice; give it once");
            }
            checkValue(name, entry.getValue(), type);
        }
    }

    private static MultiMap decode(RoutingContext context) {
        // Netty splits at a semicolon too, so "path=a;" would name another file.
        if (String.valueOf(context.request().query()).contains(";")) {
            throw new FirepitException(INVALID_REQUEST, "the query holds a bare ';'; percent-encode it");
        }
        try {
            return context.queryParams();
        } catch (HttpException e) {
            throw ProblemMapper.malformed();
        }
    }

    private static void checkValue(String name, String value, Class<?> type) {
        if (type == boolean.class && !value.equals("true") && !value.equals("false")) {
            throw FirepitException.invalid(name, "must be true or false");
        }
        if ((type == int.class && !value.matches("\\d{1,9}"))
                || ((type == long.class || type == Long.class) && !value.matches("\\d{1,18}"))) {
            throw FirepitException.invalid(name, "must be a whole number, not negative or huge");
        }
        if (value.isEmpty()) {
            throw FirepitException.invalid(name, "is empty; give it a value, or leave it out");
        }
        FieldChecks.withoutNul(name, value);
    }

    private static Map<String, Class<?>> parameters(Executable route) {
        var parameters = new TreeMap<String, Class<?>>();
        for (var parameter : route.getParameters()) {
            QueryParam query = parameter.getAnnotation(QueryParam.class);
            if (query != null) {
                parameters.put(query.value(), parameter.getType());
            } else if (parameter.isAnnotationPresent(BeanParam.class)) {
                parameters.putAll(parameters(parameter.getType().getConstructors()[0]));
            }
        }
        return parameters;
    }
}
