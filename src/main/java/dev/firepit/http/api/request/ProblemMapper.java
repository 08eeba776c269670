package dev.firepit.http.api.request;

import static dev.firepit.base.error.ErrorCode.INVALID_REQUEST;
import static dev.firepit.base.error.ErrorCode.METHOD_NOT_ALLOWED;
import static dev.firepit.base.error.ErrorCode.NOT_ACCEPTABLE;
import static dev.firepit.base.error.ErrorCode.ROUTE_NOT_FOUND;
import static dev.firepit.base.error.ErrorCode.UNSUPPORTED_MEDIA_TYPE;

import dev.firepit.base.error.FirepitException;
import dev.firepit.http.core.ErrorResponse;
import dev.firepit.http.core.FailureTranslator;
import dev.firepit.http.core.HttpExchange;
import dev.firepit.http.core.Problem;
import dev.firepit.http.core.ResponseAborter;
import dev.firepit.http.peer.ForwardedException;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.ext.web.Router;
import io.vertx.ext.web.RoutingContext;
import jakarta.enterprise.event.Observes;
import jakarta.inject.Singleton;
import jakarta.ws.rs.WebApplicationException;
import jakarta.ws.rs.core.Response;
import org.jboss.resteasy.reactive.server.ServerExceptionMapper;

/** The one place where a failure becomes an HTTP response, whether Firepit, Quarkus REST or the router raised it. */
@Singleton
public final class ProblemMapper {
    private static final String SEE_DOCUMENT = "see /api/v1/openapi.json";

    private final MovedSandboxForwarder moveFollower;

    ProblemMapper(MovedSandboxForwarder moveFollower) {
        this.moveFollower = moveFollower;
    }

    @ServerExceptionMapper
    public Response map(Throwable thrown, RoutingContext context) {
        if (thrown instanceof ForwardedException) {
            return alreadyAnswered();
        }
        FirepitException failure = switch (thrown) {
            // Quarkus wraps what a parameter's constructor throws.
            case WebApplicationException wrapper when wrapper.getCause() instanceof FirepitException cause -> cause;
            case WebApplicationException refusal ->
                forStatus(refusal.getResponse().getStatus(), context.request(), thrown);
            default -> FailureTranslator.translate(thrown);
        };
        return moveFollower
                .follow(context, failure)
                .map(left -> respond(context, left))
                .orElseGet(ProblemMapper::alreadyAnswered);
    }

    /** Quarkus requires a response, but sends nothing once the real one has ended. */
    private static Response alreadyAnswered() {
        return Response.noContent().build();
    }

    private static Response respond(RoutingContext context, FirepitException failure) {
        var exchange = HttpExchange.of(context);
        ErrorResponse error = errorResponse(context, failure);
        if (exchange.writer().hasBegun()) {
            exchange.writer().abort();
        }
        var response = Response.status(error.status()).entity(error.body());
        error.headers().forEach(response::header);
        return response.build();
    }

    /** In the format of the request's API, or else as a problem document. */
    private static ErrorResponse errorResponse(RoutingContext context, FirepitException failure) {
        HttpExchange exchange = HttpExchange.of(context);
        // The router refuses some requests before the request filter sees them.
        if (exchange == null) {
            return problem(failure);
        }
        return exchange.api().map(api -> api.refuse(exchange, failure)).orElseGet(() -> {
            exchange.recordRefusal(failure);
            return problem(failure);
        });
    }

    public static ErrorResponse problem(FirepitException failure) {
        return new ErrorResponse(
                failure.code().status(), Problem.headers(failure.code()), ApiJson.write(Problem.of(failure)));
    }

    void install(@Observes Router router) {
        router.route().order(Integer.MIN_VALUE).failureHandler(ProblemMapper::sendRouterFailure);
        router.errorHandler(400, context -> send(context, malformed()));
        router.errorHandler(404, context -> send(context, noRoute(context.request())));
    }

    public static void send(RoutingContext context, FirepitException failure) {
        var response = context.response();
        if (response.headWritten()) {
            ResponseAborter.abort(context.request());
            return;
        }
        ErrorResponse error = errorResponse(context, failure);
        error.headers().forEach(response::putHeader);
        response.setStatusCode(error.status()).end(Buffer.buffer(error.body()));
    }

    private static void sendRouterFailure(RoutingContext context) {
        Throwable cause = context.failure();
        send(
                context,
                forStatus(
                        context.statusCode(),
                        context.request(),
                        cause != null ? cause : new IllegalStateException("status " + context.statusCode())));
    }

    private static FirepitException forStatus(int status, HttpServerRequest request, Throwable cause) {
        return switch (status) {
            case 400 -> malformed();
            case 404 -> noRoute(request);
            case 405 ->
                new FirepitException(
                        METHOD_NOT_ALLOWED,
                        "%s doesn't take %s; %s for its methods"
                                .formatted(request.path(), request.method(), SEE_DOCUMENT));
            case 406 ->
                FirepitException.inField(
                        NOT_ACCEPTABLE, "Accept", "this route gives none of those types; leave the header out");
            case 415 -> unsupportedMediaType();
            default -> FailureTranslator.translate(cause);
        };
    }

    static FirepitException unsupportedMediaType() {
        return FirepitException.inField(
                UNSUPPORTED_MEDIA_TYPE, "Content-Type", "this route reads JSON; send application/json");
    }

    public static FirepitException malformed() {
        return new FirepitException(
                INVALID_REQUEST, "the URL or a header is malformed; percent-encode the URL's values, '%' as %25");
    }

    private static FirepitException noRoute(HttpServerRequest request) {
        return new FirepitException(
                ROUTE_NOT_FOUND, "there is no route %s; %s".formatted(request.path(), SEE_DOCUMENT));
    }
}
