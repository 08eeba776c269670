package dev.firepit.http.api.file;

import dev.firepit.base.error.FirepitException;
import dev.firepit.http.api.request.FieldChecks;
import dev.firepit.http.api.stream.StreamEvent;
import dev.firepit.http.api.stream.StreamEventWriter;
import dev.firepit.http.core.CurrentCaller;
import dev.firepit.http.core.HttpExchange;
import dev.firepit.sandbox.diff.DiskReader;
import dev.firepit.sandbox.lifecycle.SandboxAccess;
import dev.firepit.sandbox.lifecycle.SandboxService;
import dev.firepit.sandbox.recording.RecordedFiles;
import dev.firepit.sandbox.recording.Via;
import dev.firepit.vm.agent.FileInfo;
import dev.firepit.vm.agent.FileWatch;
import dev.firepit.vm.agent.GuestFiles;
import io.quarkus.runtime.annotations.RegisterForReflection;
import io.smallrye.common.annotation.RunOnVirtualThread;
import io.vertx.ext.web.RoutingContext;
import jakarta.ws.rs.BeanParam;
import jakarta.ws.rs.DELETE;
import jakarta.ws.rs.DefaultValue;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.POST;
import jakarta.ws.rs.PUT;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.QueryParam;
import jakarta.ws.rs.core.Context;
import java.io.InputStream;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import org.eclipse.microprofile.openapi.annotations.Operation;
import org.eclipse.microprofile.openapi.annotations.enums.SchemaType;
import org.eclipse.microprofile.openapi.annotations.media.Content;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.eclipse.microprofile.openapi.annotations.parameters.Parameter;
import org.eclipse.microprofile.openapi.annotations.parameters.RequestBody;
import org.eclipse.microprofile.openapi.annotations.responses.APIResponse;
import org.eclipse.microprofile.openapi.annotations.tags.Tag;
import org.jspecify.annotations.Nullable;

/** The routes that read, write, list and watch a sandbox's files. */
@Path("/api/v1/sandboxes/{id}/files")
@Tag(name = "Files")
@RunOnVirtualThread
@RegisterForReflection
public final class FileResource {
    static final String BYTES = "application/octet-stream";
    static final String TAR = "application/x-tar";

    private static final String WAKE = "If false, a sandbox that isn't running is left so, and its disk is read.";

    private final SandboxService sandboxes;
    private final DiskReader disks;
    private final CurrentCaller caller;

    FileResource(SandboxService sandboxes, DiskReader disks, CurrentCaller caller) {
        this.disks = disks;
        this.sandboxes = sandboxes;
        this.caller = caller;
    }

    @RegisterForReflection
    public record FileList(@Schema(required = true) List<FileDocument> items) {
        static FileList of(List<FileInfo> entries) {
            return new FileList(entries.stream().map(FileDocument::of).toList());
        }
    }

    @GET
    @Operation(operationId = "readFile", summary = "Download a file")
    @APIResponse(
            responseCode = "200",
            description = "The file's bytes.",
            content = @Content(mediaType = BYTES, schema = @Schema(type = SchemaType.STRING, format = "binary")))
    public void read(
            @BeanParam FileTarget file,
            @QueryParam("wake") @Parameter(description = WAKE) @DefaultValue("true") boolean wake) {
        var _ = readGuest(file, wake, sending(caller, BYTES, (files, user) -> files.read(user, file.path())));
    }

    @PUT
    @Operation(operationId = "writeFile", summary = "Upload a file, which replaces the old one at once or not at all")
    @RequestBody(content = @Content(mediaType = BYTES, schema = @Schema(type = SchemaType.STRING, format = "binary")))
    public FileDocument write(
            @BeanParam FileTarget file,
            @QueryParam("mode") @Parameter(description = "Octal. Default: the old file's, or 644.") @Nullable
                    String mode,
            @Context RoutingContext context) {
        OptionalInt bits = mode(mode);
        try (SandboxAccess access = sandboxes.open(caller.sandbox(file.id()))) {
            String user = access.user(Optional.ofNullable(file.user()));
            return FileDocument.of(
                    access.files(Via.API).write(user, file.path(), HttpExchange.of(context).body().stream(), bits));
        }
    }

    @DELETE
    @Operation(operationId = "removeFile", summary = "Remove a file, a link or a folder")
    public void remove(@BeanParam FileTarget file, @QueryParam("recursive") @DefaultValue("false") boolean recursive) {
        change(file, (files, user) -> files.remove(user, file.path(), recursive));
    }

    @GET
    @Path("stat")
    @Operation(operationId = "statFile", summary = "Describe a file, or a link itself")
    public FileDocument stat(
            @BeanParam FileTarget file,
            @QueryParam("wake") @Parameter(description = WAKE) @DefaultValue("true") boolean wake) {
        return FileDocument.of(readGuest(file, wake, (files, user) -> files.stat(user, file.path())));
    }

    @GET
    @Path("list")
    @Operation(operationId = "listFiles", summary = "List a folder, by name")
    public FileList list(
            @BeanParam FileTarget folder,
            @QueryParam("wake") @Parameter(description = WAKE) @DefaultValue("true") boolean wake) {
        return FileList.of(readGuest(folder, wake, (files, user) -> files.list(user, folder.path())));
    }

    @POST
    @Path("mkdir")
    @Operation(operationId = "makeFolder", summary = "Make a folder and its parents, unless they exist")
    @APIResponse(responseCode = "204", description = "No Content")
    public void mkdir(@BeanParam FileTarget folder) {
        change(folder, (files, user) -> files.mkdir(user, folder.path()));
    }

    @POST
    @Path("move")
    @Operation(operationId = "moveFile", summary = "Rename a file or folder, replacing a file of the new name")
    @APIResponse(responseCode = "204", description = "No Content")
    public void move(@BeanParam FileTarget file, @QueryParam("to") @Parameter(required = true) @Nullable String to) {
        change(file, (files, user) -> files.move(user, file.path(), FieldChecks.required("to", to)));
    }

    @GET
    @Path("watch")
    @Operation(operationId = "watchFolder", summary = "Stream a folder's changes; none after the start event is missed")
    @APIResponse(
            responseCode = "200",
            description = "An event on each line.",
            content =
                    @Content(
                            mediaType = StreamEventWriter.MEDIA_TYPE,
                            schema = @Schema(implementation = WatchEvent.class)))
    public void watch(
            @BeanParam FileTarget folder,
            @QueryParam("recursive") @DefaultValue("false") boolean recursive,
            @Context RoutingContext context) {
        var exchange = HttpExchange.of(context);
        runInGuest(folder, (files, user) -> {
            try (FileWatch watch = files.watch(user, folder.path(), recursive)) {
                exchange.whenOver(watch::close);
                StreamEventWriter.send(exchange, StreamEvent.started(null), () -> WatchEvent.of(watch.next()));
            }
        });
    }

    @GET
    @Path("archive")
    @Operation(operationId = "readArchive", summary = "Download a folder's contents as a tar")
    @APIResponse(
            responseCode = "200",
            description = "A tar with names relative to the folder.",
            content = @Content(mediaType = TAR, schema = @Schema(type = SchemaType.STRING, format = "binary")))
    public void readArchive(
            @BeanParam FileTarget folder,
            @QueryParam("wake") @Parameter(description = WAKE) @DefaultValue("true") boolean wake) {
        var _ = readGuest(folder, wake, sending(caller, TAR, (files, user) -> files.readTar(user, folder.path())));
    }

    @PUT
    @Path("archive")
    @Operation(operationId = "writeArchive", summary = "Unpack a tar into a folder, which is made if missing")
    @RequestBody(content = @Content(mediaType = TAR, schema = @Schema(type = SchemaType.STRING, format = "binary")))
    public void writeArchive(@BeanParam FileTarget folder, @Context RoutingContext context) {
        change(folder, (files, user) -> files.writeTar(user, folder.path(), HttpExchange.of(context).body().stream()));
    }

    public static OptionalInt mode(@Nullable String octal) {
        if (octal == null) {
            return OptionalInt.empty();
        }
        if (!octal.matches("0?[0-7]{1,4}")) {
            throw FirepitException.invalid("mode", "'%s' is no mode; give octal digits, such as 644".formatted(octal));
        }
        return OptionalInt.of(Integer.parseInt(octal, 8));
    }

    /** Returns a call that sends what {@code open} gives as the whole response. */
    static BiFunction<GuestFiles, String, Boolean> sending(
            CurrentCaller caller, String mediaType, BiFunction<GuestFiles, String, InputStream> open) {
        return (files, user) -> {
            caller.exchange().writer().download(mediaType, open.apply(files, user));
            return true;
        };
    }

    private <T> T readGuest(FileTarget target, boolean wake, BiFunction<GuestFiles, String, T> call) {
        return wake
                ? callGuest(target, call)
                : disks.readSandbox(caller.sandbox(target.id()), Optional.ofNullable(target.user()), call);
    }

    private <T> T callGuest(FileTarget target, BiFunction<GuestFiles, String, T> call) {
        try (SandboxAccess access = sandboxes.open(caller.sandbox(target.id()))) {
            return call.apply(access.guest().files(), access.user(Optional.ofNullable(target.user())));
        }
    }

    private void change(FileTarget target, BiConsumer<RecordedFiles, String> call) {
        try (SandboxAccess access = sandboxes.open(caller.sandbox(target.id()))) {
            call.accept(access.files(Via.API), access.user(Optional.ofNullable(target.user())));
        }
    }

    private void runInGuest(FileTarget target, BiConsumer<GuestFiles, String> call) {
        try (SandboxAccess access = sandboxes.open(caller.sandbox(target.id()))) {
            call.accept(access.guest().files(), access.user(Optional.ofNullable(target.user())));
        }
    }
}
