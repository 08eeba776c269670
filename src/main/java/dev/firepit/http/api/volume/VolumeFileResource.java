package dev.firepit.http.api.volume;

import dev.firepit.base.catalog.volume.Volume;
import dev.firepit.base.host.FileStatus;
import dev.firepit.http.api.file.FileDocument;
import dev.firepit.http.api.file.FileResource;
import dev.firepit.http.api.request.FieldChecks;
import dev.firepit.http.core.CurrentCaller;
import dev.firepit.http.core.ResponseStream;
import dev.firepit.vm.agent.EscapedPaths;
import dev.firepit.volume.OwnerAndMode;
import dev.firepit.volume.VolumeEntry;
import dev.firepit.volume.VolumeFiles;
import dev.firepit.volume.VolumePath;
import dev.firepit.volume.VolumeService;
import io.quarkus.runtime.annotations.RegisterForReflection;
import io.smallrye.common.annotation.RunOnVirtualThread;
import jakarta.ws.rs.BeanParam;
import jakarta.ws.rs.DELETE;
import jakarta.ws.rs.DefaultValue;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.POST;
import jakarta.ws.rs.PUT;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.PathParam;
import jakarta.ws.rs.QueryParam;
import java.util.OptionalInt;
import org.eclipse.microprofile.openapi.annotations.Operation;
import org.eclipse.microprofile.openapi.annotations.enums.SchemaType;
import org.eclipse.microprofile.openapi.annotations.media.Content;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.eclipse.microprofile.openapi.annotations.parameters.Parameter;
import org.eclipse.microprofile.openapi.annotations.parameters.RequestBody;
import org.eclipse.microprofile.openapi.annotations.responses.APIResponse;
import org.eclipse.microprofile.openapi.annotations.tags.Tag;
import org.jspecify.annotations.Nullable;

/** The routes that read and write a volume's files. They have the form of those for a sandbox's files. */
@Path("/api/v1/volumes/{name}/files")
@Tag(name = "Volumes")
@RunOnVirtualThread
@RegisterForReflection
public final class VolumeFileResource {
    private static final String BYTES = "application/octet-stream";
    private static final String TAR = "application/x-tar";

    private final VolumeService volumes;
    private final VolumeFiles files;
    private final CurrentCaller caller;

    VolumeFileResource(VolumeService volumes, VolumeFiles files, CurrentCaller caller) {
        this.volumes = volumes;
        this.files = files;
        this.caller = caller;
    }

    @RegisterForReflection
    public record Location(
            @PathParam("name") String name,

            @QueryParam("path") @Parameter(required = true, description = "From the volume's top folder.")
            String path,

            @QueryParam("escaped")
            @DefaultValue("false")
            @Parameter(description = "Whether %XX in path stands for a byte.")
            boolean escaped) {
        public Location {
            FieldChecks.required("path", path);
        }

        VolumePath parsed() {
            return VolumePath.parse("path", escaped ? EscapedPaths.unescape("path", path) : path);
        }
    }

    @RegisterForReflection
    public record NewOwner(
            @QueryParam("uid") @Parameter(description = "The owner of what is made. Default: 1000.") @Nullable
            Long uid,

            @QueryParam("gid") @Parameter(description = "The group of what is made. Default: 1000.") @Nullable
            Long gid) {
        OwnerAndMode with(OptionalInt mode) {
            return new OwnerAndMode(uid, gid, mode.isPresent() ? Long.valueOf(mode.getAsInt()) : null);
        }

        OwnerAndMode alone() {
            return with(OptionalInt.empty());
        }
    }

    @GET
    @Operation(operationId = "readVolumeFile", summary = "Download a file of a volume")
    @APIResponse(
            responseCode = "200",
            description = "The file's bytes.",
            content = @Content(mediaType = BYTES, schema = @Schema(type = SchemaType.STRING, format = "binary")))
    public void read(@BeanParam Location file) {
        ResponseStream.send(caller.exchange(), BYTES, out -> files.read(volume(file), file.parsed(), out));
    }

    @PUT
    @Operation(
            operationId = "writeVolumeFile",
            summary = "Upload a file to a volume, which replaces the old one at once or not at all")
    @RequestBody(content = @Content(mediaType = BYTES, schema = @Schema(type = SchemaType.STRING, format = "binary")))
    public FileDocument write(
            @BeanParam Location file,
            @BeanParam NewOwner owner,
            @QueryParam("mode") @Parameter(description = "Octal. Default: the old file's, or 644.") @Nullable
                    String mode) {
        OwnerAndMode attributes = owner.with(FileResource.mode(mode));
        return document(
                files.write(volume(file), file.parsed(), caller.exchange().body().stream(), attributes, owner.alone()));
    }

    @DELETE
    @Operation(operationId = "removeVolumeFile", summary = "Remove a file, a link or a folder of a volume")
    public void remove(@BeanParam Location file, @QueryParam("recursive") @DefaultValue("false") boolean recursive) {
        files.remove(volume(file), file.parsed(), recursive);
    }

    @GET
    @Path("stat")
    @Operation(operationId = "statVolumeFile", summary = "Describe a file of a volume, or a link itself")
    public FileDocument stat(@BeanParam Location file) {
        return document(files.stat(volume(file), file.parsed()));
    }

    @GET
    @Path("list")
    @Operation(operationId = "listVolumeFiles", summary = "List a folder of a volume, by name")
    public FileResource.FileList list(@BeanParam Location folder) {
        return new FileResource.FileList(files.list(volume(folder), folder.parsed(), 1).stream()
                .map(VolumeFileResource::document)
                .toList());
    }

    @POST
    @Path("mkdir")
    @Operation(
            operationId = "makeVolumeFolder",
            summary = "Make a folder of a volume and its parents, unless they exist")
    @APIResponse(responseCode = "204", description = "No Content")
    public void mkdir(@BeanParam Location folder, @BeanParam NewOwner owner) {
        var _ = files.makeFolder(volume(folder), folder.parsed(), owner.alone(), true);
    }

    @GET
    @Path("archive")
    @Operation(operationId = "readVolumeArchive", summary = "Download the contents of a volume's folder as a tar")
    @APIResponse(
            responseCode = "200",
            description = "A tar with names relative to the folder.",
            content = @Content(mediaType = TAR, schema = @Schema(type = SchemaType.STRING, format = "binary")))
    public void readArchive(@BeanParam Location folder) {
        ResponseStream.send(caller.exchange(), TAR, out -> files.readArchive(volume(folder), folder.parsed(), out));
    }

    @PUT
    @Path("archive")
    @Operation(
            operationId = "writeVolumeArchive",
            summary = "Unpack a tar into a folder of a volume, which is made if missing")
    @RequestBody(content = @Content(mediaType = TAR, schema = @Schema(type = SchemaType.STRING, format = "binary")))
    public void writeArchive(@BeanParam Location folder, @BeanParam NewOwner owner) {
        files.writeArchive(volume(folder), folder.parsed(), caller.exchange().body().stream(), owner.alone());
    }

    private Volume volume(Location location) {
        return volumes.named(caller.tenant(), location.name);
    }

    private static FileDocument document(VolumeEntry entry) {
        FileStatus status = entry.status();
        return new FileDocument(
                entry.name(),
                entry.path(),
                entry.escapedPath(),
                entry.typeOr("other"),
                status.size(),
                "%04o".formatted(status.permissions()),
                Integer.toUnsignedString(status.uid()),
                Integer.toUnsignedString(status.gid()),
                VolumeEntry.printable(status.modified()),
                entry.target());
    }
}
