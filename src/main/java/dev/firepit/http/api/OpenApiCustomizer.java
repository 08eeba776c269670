package dev.firepit.http.api;

import dev.firepit.http.api.network.PolicyETags;
import dev.firepit.http.core.Problem;
import io.quarkus.smallrye.openapi.OpenApiFilter;
import jakarta.ws.rs.core.HttpHeaders;
import java.util.Set;
import org.eclipse.microprofile.openapi.OASFactory;
import org.eclipse.microprofile.openapi.OASFilter;
import org.eclipse.microprofile.openapi.models.OpenAPI;
import org.eclipse.microprofile.openapi.models.Operation;
import org.eclipse.microprofile.openapi.models.PathItem;
import org.eclipse.microprofile.openapi.models.media.Schema;
import org.eclipse.microprofile.openapi.models.parameters.Parameter;
import org.eclipse.microprofile.openapi.models.security.SecurityScheme;

/**
 * Adds to the OpenAPI document what routes have in common: the API key, the format of errors, and the ETag of a policy.
 */
@OpenApiFilter(stages = OpenApiFilter.RunStage.BUILD)
public final class OpenApiCustomizer implements OASFilter {
    private static final String KEY = "apiKey";

    /** The operations that use {@link PolicyETags}. */
    private static final Set<String> VERSIONED = Set.of(
            "getSandbox",
            "updateSandbox",
            "getNetwork",
            "setNetwork",
            "addToNetwork",
            "getKeyNetwork",
            "setKeyNetwork",
            "addToKeyNetwork");

    @Override
    public Operation filterOperation(Operation operation) {
        var problem =
                OASFactory.createMediaType().schema(OASFactory.createSchema().ref("Problem"));
        operation
                .getResponses()
                .addAPIResponse(
                        "default",
                        OASFactory.createAPIResponse()
                                .description("A refusal or a failure.")
                                .content(OASFactory.createContent().addMediaType(Problem.MEDIA_TYPE, problem)));
        return operation;
    }

    @Override
    public PathItem filterPathItem(PathItem path) {
        path.getOperations().forEach((method, operation) -> {
            if (VERSIONED.contains(operation.getOperationId())) {
                describeVersion(operation, method != PathItem.HttpMethod.GET);
            }
        });
        return path;
    }

    private static void describeVersion(Operation operation, boolean changes) {
        var text = OASFactory.createSchema().addType(Schema.SchemaType.STRING);
        operation
                .getResponses()
                .getAPIResponse("200")
                .addHeader(
                        HttpHeaders.ETAG,
                        OASFactory.createHeader()
                                .description("The policy's version.")
                                .schema(text));
        if (changes) {
            operation.addParameter(OASFactory.createParameter()
                    .in(Parameter.In.HEADER)
                    .name(HttpHeaders.IF_MATCH)
                    .description("Change the policy only if this is still its ETag; else the answer is 412.")
                    .schema(text));
        }
    }

    @Override
    public void filterOpenAPI(OpenAPI document) {
        document.getComponents()
                .addSecurityScheme(
                        KEY,
                        OASFactory.createSecurityScheme()
                                .type(SecurityScheme.Type.HTTP)
                                .scheme("bearer"));
        document.addSecurityRequirement(OASFactory.createSecurityRequirement().addScheme(KEY));
    }
}
