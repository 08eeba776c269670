package dev.firepit.http.api.sandbox;

import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.catalog.volume.MountRow;
import dev.firepit.http.api.request.FieldChecks;
import dev.firepit.http.api.request.RequestDocument;
import dev.firepit.volume.MountRequest;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.util.ArrayList;
import java.util.List;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** A volume in a sandbox, in a request or a reply. */
@Schema(
        name = "Mount",
        requiredProperties = {"name", "path"})
@RegisterForReflection
public record MountDocument(
        @Schema(description = "The volume's name.") @Nullable
        String name,

        @Schema(description = "The absolute path of a folder in the sandbox, which is made if it is missing.") @Nullable
        String path,

        @Schema(description = "Default: false. A snapshot is always read-only.") @Nullable
        Boolean readOnly,

        @Schema(description = "Mount only this folder of the volume. Default: all of it.") @Nullable
        String subpath)
        implements RequestDocument {

    public static List<MountRequest> toRequests(@Nullable List<? extends @Nullable MountDocument> documents) {
        var requests = new ArrayList<MountRequest>();
        for (int index = 0; documents != null && index < documents.size(); index++) {
            String field = "volumes[%d]".formatted(index);
            requests.add(FieldChecks.required(field, documents.get(index)).toRequest(field + "."));
        }
        return requests;
    }

    MountRequest toRequest(String field) {
        return new MountRequest(
                field,
                FieldChecks.required(field + "name", name),
                FieldChecks.required(field + "path", path),
                requireNonNullElse(subpath, ""),
                requireNonNullElse(readOnly, false));
    }

    static MountDocument of(MountRow mount) {
        return of(mount.name(), mount.path(), mount.readOnly(), mount.subpath());
    }

    public static MountDocument of(MountRequest mount) {
        return of(mount.name(), mount.path(), mount.readOnly(), mount.subpath());
    }

    private static MountDocument of(String name, String path, boolean readOnly, String subpath) {
        return new MountDocument(name, path, readOnly, subpath.isEmpty() ? null : subpath);
    }
}
