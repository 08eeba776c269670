package dev.firepit.http.api.file;

import dev.firepit.vm.agent.FileInfo;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.time.Instant;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** A file's metadata as the API shows it. */
@Schema(
        name = "FileInfo",
        requiredProperties = {"name", "path", "type", "size", "mode", "owner", "group", "modifiedAt"})
@RegisterForReflection
public record FileDocument(
        String name,
        String path,

        @Schema(description = "Present if the path isn't UTF-8. Give it as path, with escaped=true.") @Nullable
        String escapedPath,

        @Schema(enumeration = {"file", "directory", "symlink", "other"})
        String type,

        long size,
        @Schema(description = "Octal, such as 0644.") String mode,
        String owner,
        String group,
        Instant modifiedAt,

        @Schema(description = "What a symbolic link holds.") @Nullable
        String target) {
    static FileDocument of(FileInfo file) {
        return new FileDocument(
                file.name(),
                file.path(),
                file.escapedPath().orElse(null),
                file.type().wireName(),
                file.size(),
                "%04o".formatted(file.mode()),
                file.owner(),
                file.group(),
                file.modifiedAt(),
                file.target().orElse(null));
    }
}
