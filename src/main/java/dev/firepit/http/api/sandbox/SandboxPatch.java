package dev.firepit.http.api.sandbox;

import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.databind.JsonSerializable;
import com.fasterxml.jackson.databind.SerializerProvider;
import com.fasterxml.jackson.databind.jsontype.TypeSerializer;
import dev.firepit.http.api.request.RequestDocument;
import dev.firepit.sandbox.SandboxUpdate;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.io.IOException;
import java.util.Map;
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

    @Schema(hidden = true)
    private boolean changesName;

    @Schema(nullable = true, description = "Unique in the tenant; null for none.")
    private @Nullable String name;

    @Schema(
            additionalProperties = Schema.True.class,
            description = "Labels to set, or with null to remove. The others stay. firepit.* can't be changed.")
    private @Nullable Map<String, @Nullable String> labels;

    public void setName(@Nullable String name) {
        this.name = name;
        changesName = true;
    }

    @JsonSetter(contentNulls = Nulls.SET)
    public void setLabels(@Nullable Map<String, @Nullable String> labels) {
        this.labels = labels;
    }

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
        if (changesName) {
            serializers.defaultSerializeField("name", name, json);
        }
        if (labels != null) {
            // A serializer for maps would leave out the nulls.
            json.writeObjectFieldStart("labels");
            for (var label : labels.entrySet()) {
                json.writeStringField(label.getKey(), label.getValue());
            }
            json.writeEndObject();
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
        if (changesName) {
            update.name(name);
        }
        if (labels != null) {
            update.labels(labels);
        }
        return update;
    }
}
