package dev.firepit.http.api.file;

import dev.firepit.http.api.file.FileResource.FileList;
import dev.firepit.http.core.CurrentCaller;
import dev.firepit.sandbox.diff.DiskReader;
import dev.firepit.vm.agent.GuestFiles;
import io.quarkus.runtime.annotations.RegisterForReflection;
import io.smallrye.common.annotation.RunOnVirtualThread;
import jakarta.ws.rs.BeanParam;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.Path;
import java.io.InputStream;
import java.util.Optional;
import java.util.function.BiFunction;
import org.eclipse.microprofile.openapi.annotations.Operation;
import org.eclipse.microprofile.openapi.annotations.enums.SchemaType;
import org.eclipse.microprofile.openapi.annotations.media.Content;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.eclipse.microprofile.openapi.annotations.responses.APIResponse;
import org.eclipse.microprofile.openapi.annotations.tags.Tag;

/** The routes that read a checkpoint's files. */
@Path("/api/v1/checkpoints/{id}/files")
@Tag(name = "Files")
@RunOnVirtualThread
@RegisterForReflection
public final class CheckpointFileResource {
    private final DiskReader disks;
    private final CurrentCaller caller;

    CheckpointFileResource(DiskReader disks, CurrentCaller caller) {
        this.disks = disks;
        this.caller = caller;
    }

    @GET
    @Operation(operationId = "readCheckpointFile", summary = "Download a file of a checkpoint")
    @APIResponse(
            responseCode = "200",
            description = "The file's bytes.",
            content =
                    @Content(
                            mediaType = FileResource.BYTES,
                            schema = @Schema(type = SchemaType.STRING, format = "binary")))
    public void read(@BeanParam FileTarget file) {
        download(file, FileResource.BYTES, (files, user) -> files.read(user, file.path()));
    }

    @GET
    @Path("stat")
    @Operation(operationId = "statCheckpointFile", summary = "Describe a file of a checkpoint, or a link itself")
    public FileDocument stat(@BeanParam FileTarget file) {
        return FileDocument.of(call(file, (files, user) -> files.stat(user, file.path())));
    }

    @GET
    @Path("list")
    @Operation(operationId = "listCheckpointFiles", summary = "List a folder of a checkpoint, by name")
    public FileList list(@BeanParam FileTarget folder) {
        return FileList.of(call(folder, (files, user) -> files.list(user, folder.path())));
    }

    @GET
    @Path("archive")
    @Operation(operationId = "readCheckpointArchive", summary = "Download a folder of a checkpoint as a tar")
    @APIResponse(
            responseCode = "200",
            description = "A tar with names relative to the folder.",
            content =
                    @Content(
                            mediaType = FileResource.TAR,
                            schema = @Schema(type = SchemaType.STRING, format = "binary")))
    public void readArchive(@BeanParam FileTarget folder) {
        download(folder, FileResource.TAR, (files, user) -> files.readTar(user, folder.path()));
    }

    private void download(FileTarget target, String mediaType, BiFunction<GuestFiles, String, InputStream> open) {
        var _ = call(target, FileResource.sending(caller, mediaType, open));
    }

    private <T> T call(FileTarget target, BiFunction<GuestFiles, String, T> call) {
        return disks.readCheckpoint(caller.tenant(), target.id(), Optional.ofNullable(target.user()), call);
    }
}
