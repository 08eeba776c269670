package dev.firepit.http.api.sandbox;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.databind.JsonSerializable;
import com.fasterxml.jackson.databind.SerializerProvider;
import com.fasterxml.jackson.databind.jsontype.TypeSerializer;
import dev.firepit.http.api.request.RequestDocument;
import dev.firepit.sandbox.SandboxUpdate;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.io.IOException;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** Changes to a sandbox. It is not a record, because a field that is null must differ from one that is absent. */
@Schema(description = "Fields that are absent stay as they are.")
@RegisterForReflection
public final class SandboxPatch implements RequestDocument, JsonSerializable {
    @Schema(hidden = true)
    private boolean changesTtl;

    @Schema(nullable = true, description = "Delete the sandbox this long from now; null for never.")
    private @Nullable Integer ttlSeconds;

    @Schema(hidden = true)
    private boolean changesPolicy;

    @Schema(nullable = true, description = "Replaces the whole policy; null for none.")
    private @Nullable PolicyDocument policy;

    @Schema(hidden = true)
    private boolean changesIngress;

    @Schema(nullable = true, description = "Replaces all of it; null for private ports.")
    private @Nullable IngressDocument ingress;

    public void setIngress(@Nullable IngressDocument ingress) {
        this.ingress = ingress;
        changesIngress = true;
    }

    public void setPolicy(@Nullable PolicyDocument policy) {
        this.policy = policy;
        changesPolicy = true;
    }

    public void setTtlSeconds(@Nullable Integer ttlSeconds) {
        this.ttlSeconds = ttlSeconds;
        changesTtl = true;
    }

    /** Writes exactly the fields that were set, including those that were set to null. */
    @Override
    public void serialize(JsonGenerator json, SerializerProvider serializers) throws IOException {
        json.writeStartObject();
        if (changesTtl) {
            serializers.defaultSerializeField("ttlSeconds", ttlSeconds, json);
        }
        if (changesPolicy) {
            serializers.defaultSerializeField("policy", policy, json);
        }
        if (changesIngress) {
            serializers.defaultSerializeField("ingress", ingress, json);
        }
        json.writeEndObject();
    }

    @Override
    public void serializeWithType(JsonGenerator json, SerializerProvider serializers, TypeSerializer type)
            throws IOException {
        serialize(json, serializers);
    }

    SandboxUpdate toUpdate() {
        var update = new SandboxUpdate();
        if (changesPolicy) {
            update.policy(PolicyDocument.toPolicy(policy));
        }
        if (changesIngress) {
            update.ingress(IngressDocument.toIngress(ingress));
        }
        if (changesTtl) {
            update.ttl(NewSandbox.ttl(ttlSeconds));
        }
        return update;
    }
}
