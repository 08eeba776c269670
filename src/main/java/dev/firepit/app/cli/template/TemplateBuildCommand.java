package dev.firepit.app.cli.template;

import static dev.firepit.base.error.ErrorCode.BUILD_FAILED;

import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.copy.TarSink;
import dev.firepit.app.cli.network.SecretInput;
import dev.firepit.app.cli.options.KeyValueOptions;
import dev.firepit.app.cli.options.NetworkOptions;
import dev.firepit.app.cli.options.TemplateName;
import dev.firepit.app.cli.terminal.BackgroundTask;
import dev.firepit.app.cli.terminal.LocalFileError;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.cli.terminal.SignalWaiter;
import dev.firepit.app.client.ApiClient;
import dev.firepit.app.client.ApiReply;
import dev.firepit.base.error.FirepitException;
import dev.firepit.build.jobs.BuildRequest;
import dev.firepit.build.jobs.BuildSecrets;
import dev.firepit.build.jobs.DockerfileCheck;
import dev.firepit.egress.policy.NetworkPolicy;
import dev.firepit.http.api.network.NetworkDocument;
import dev.firepit.http.api.template.BuildDocument;
import dev.firepit.http.api.template.NewBuild;
import dev.firepit.http.api.template.UploadResource.UploadDocument;
import java.io.IOException;
import java.io.InputStream;
import java.net.http.HttpRequest.BodyPublisher;
import java.net.http.HttpRequest.BodyPublishers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** The {@code firepit template build} command. */
@Command(
        name = "build",
        description =
                "Builds a template from a Dockerfile, an image or a checkpoint, and prints NAME:BUILD. Ctrl-C cancels it.")
public final class TemplateBuildCommand implements Callable<Integer> {
    @Spec
    CommandSpec command = CommandSpec.create();

    @Parameters(
            index = "0",
            arity = "0..1",
            paramLabel = "NAME",
            description = "NAME or NAME:TAG. Only --check needs none.")
    String name = "";

    @Parameters(
            index = "1",
            arity = "0..1",
            paramLabel = "DIR",
            description = "The folder that the Dockerfile copies from.")
    @Nullable
    Path folder;

    @Option(
            names = {"-f", "--file"},
            paramLabel = "FILE",
            description = "The Dockerfile, or - for standard input (default: DIR/Dockerfile).")
    @Nullable
    Path file;

    @Option(
            names = "--image",
            paramLabel = "REF",
            description = "An image in a registry, or the file of a `docker save` or OCI archive.")
    @Nullable
    String image;

    @Option(
            names = "--checkpoint",
            paramLabel = "ID",
            description = "A checkpoint, with its running processes if it is a full one.")
    @Nullable
    String checkpoint;

    @Option(names = "--from-disk", description = "Take only the checkpoint's disk.")
    @Nullable
    Boolean fromDisk;

    @Option(names = "--build-arg", paramLabel = "KEY=VALUE", description = "A value for an ARG. Repeatable.")
    List<String> args = new ArrayList<>();

    @Option(
            names = "--build-secret",
            paramLabel = "id=ID,src=FILE",
            description = "A value for a secret mount, from a file or from env=VARIABLE. Repeatable.")
    List<String> buildSecrets = new ArrayList<>();

    @Option(
            names = "--check",
            description = "Check the Dockerfile and its files, without a server and without building.")
    boolean check;

    @Option(names = "--target", paramLabel = "STAGE", description = "Build this stage (default: the last).")
    @Nullable
    String target;

    @Option(names = "--tag", paramLabel = "TAG", description = "Move this tag to the build. Repeatable.")
    List<String> tags = new ArrayList<>();

    @Option(
            names = "--start",
            paramLabel = "COMMAND",
            description = "A shell command that every sandbox finds running.")
    @Nullable
    String start;

    /** Null if neither form is given. The build then inherits it from the template that it is built on. */
    @Nullable
    Boolean startOnce;

    @Option(
            names = "--start-once",
            negatable = true,
            description = "Run it once, for a slow start. Its sandboxes then share its random state.")
    void setStartOnce(boolean once) {
        startOnce = once;
    }

    /** Null if neither form is given. */
    @Nullable
    Boolean defaultStart;

    @Option(
            names = "--default-start",
            negatable = true,
            description = "Start the image's ENTRYPOINT and CMD, if it has EXPOSE or HEALTHCHECK (the default).")
    void setDefaultStart(boolean use) {
        defaultStart = use;
    }

    /** Null if neither form is given. */
    @Nullable
    Boolean systemd;

    @Option(names = "--systemd", negatable = true, description = "Boot its sandboxes with the systemd on its disk.")
    void setSystemd(boolean boot) {
        systemd = boot;
    }

    @Option(names = "--ready", paramLabel = "COMMAND", description = "A shell command that succeeds once it is ready.")
    @Nullable
    String ready;

    @Option(names = "--ready-timeout", paramLabel = "SECONDS", description = "How long that may take (default: 300).")
    @Nullable
    Integer readySeconds;

    @Option(names = "--cpus", paramLabel = "N", description = "Virtual CPUs of its sandboxes.")
    @Nullable
    Integer cpus;

    @Option(names = "--memory", paramLabel = "MIB", description = "Their memory in MiB.")
    @Nullable
    Integer memory;

    @Option(names = "--disk", paramLabel = "MIB", description = "Their disk size in MiB.")
    @Nullable
    Integer disk;

    @Option(
            names = "--login",
            paramLabel = "USER@REGISTRY",
            description = "Log in to a registry, with the password on standard input.")
    @Nullable
    String login;

    @Mixin
    NetworkOptions network = new NetworkOptions();

    @Option(
            names = "--no-network",
            description = "Let steps reach nothing. With no rule, they reach the public internet.")
    boolean noNetwork;

    @Option(names = "--no-cache", description = "Run every step, cached or not.")
    boolean noCache;

    @Option(
            names = {"-d", "--detach"},
            description = "Return once the build has started.")
    boolean detach;

    @Option(names = "--json", description = "Print the build as JSON.")
    boolean json;

    @Override
    public Integer call() {
        try {
            Map<String, String> buildArgs = KeyValueOptions.env("--build-arg", args);
            return check ? check(buildArgs) : build(buildArgs);
        } catch (IOException e) {
            throw LocalFileError.couldNot("read the build's files", e);
        }
    }

    /** A check needs no name, so a lone argument is its folder, unless there is a file and no such folder. */
    private int check(Map<String, String> buildArgs) throws IOException {
        boolean namesFolder = folder == null && !name.isEmpty() && (file == null || Files.isDirectory(Path.of(name)));
        Path context = namesFolder ? Path.of(name) : folder;
        if (image != null || checkpoint != null || (context == null && file == null)) {
            throw FirepitException.invalid("--check", "is for a Dockerfile; name its folder, or the file with -f");
        }
        LocalDockerfile.read(context, file, buildArgs, target).check(json);
        return ExitCode.OK;
    }

    private int build(Map<String, String> buildArgs) throws IOException {
        if (name.isEmpty()) {
            throw new ParameterException(command.commandLine(), "Missing required parameter: 'NAME'");
        }
        boolean fromDockerfile = folder != null || file != null;
        if (Stream.of(fromDockerfile, image != null, checkpoint != null)
                        .filter(given -> given)
                        .count()
                != 1) {
            throw FirepitException.invalid("DIR", "give one of a folder with a Dockerfile, --image and --checkpoint");
        }
        TemplateName.parse(name);
        // Everything is checked and read before a server is started, or anything is uploaded.
        NetworkDocument rules = networkRules();
        List<NewBuild.Login> logins = login == null ? null : List.of(readLogin(login));
        Map<String, byte[]> values = BuildSecretOption.read(buildSecrets, System::getenv);
        List<NewBuild.BuildSecret> secrets = values.entrySet().stream()
                .map(secret -> new NewBuild.BuildSecret(
                        secret.getKey(), null, Base64.getEncoder().encodeToString(secret.getValue())))
                .toList();
        Source source = fromDockerfile ? dockerfileSource(buildArgs, new BuildSecrets(values)) : imageSource();
        try (var server = ServerConnection.findOrStart()) {
            Function<Boolean, NewBuild> request = uploads -> {
                String uploadId = source.upload()
                        .filter(_ -> uploads)
                        .map(send -> send.apply(server.api()).id())
                        .orElse(null);
                return new NewBuild(
                        name,
                        tags,
                        source.image(),
                        /* archive= */ source.dockerfile() == null ? uploadId : null,
                        source.dockerfile(),
                        /* context= */ source.dockerfile() == null ? null : uploadId,
                        buildArgs.isEmpty() ? null : buildArgs,
                        target,
                        secrets.isEmpty() ? null : secrets,
                        checkpoint,
                        fromDisk,
                        start,
                        ready,
                        readySeconds,
                        startOnce,
                        defaultStart,
                        systemd,
                        cpus,
                        memory,
                        disk,
                        rules,
                        logins,
                        noCache);
            };
            ApiReply<BuildDocument> build = run(server, request.apply(source.needsUpload()));
            if (source.upload().isPresent() && !source.needsUpload() && lacksContext(build.document())) {
                Printer.note("the base has an ONBUILD that copies files, so the build starts again with them");
                server.api()
                        .delete(ApiClient.route("/builds/%s", build.document().id()));
                build = run(server, request.apply(true));
            }
            return report(build);
        }
    }

    private ApiReply<BuildDocument> run(ServerConnection server, NewBuild request) {
        ApiReply<BuildDocument> build = server.api().post("/builds", request, BuildDocument.class);
        return detach ? build : await(new BuildFollower(server, build.document().id()));
    }

    private static boolean lacksContext(BuildDocument build) {
        return build.failure() != null && build.failure().endsWith(DockerfileCheck.NO_CONTEXT);
    }

    /** With no allow rule and no profile, the build's steps may reach the public internet. */
    private NetworkDocument networkRules() {
        if (noNetwork && !network.isEmpty()) {
            throw FirepitException.invalid("--no-network", "can't go with rules or secrets; leave one out");
        }
        return noNetwork ? network.request() : network.requestAllowingInternetByDefault();
    }

    private NewBuild.Login readLogin(String userAtRegistry) {
        int at = userAtRegistry.lastIndexOf('@');
        if (at < 1 || Path.of("-").equals(file)) {
            throw FirepitException.invalid(
                    "--login", "write USER@REGISTRY, such as me@ghcr.io, and leave standard input to the password");
        }
        return new NewBuild.Login(
                userAtRegistry.substring(at + 1),
                userAtRegistry.substring(0, at),
                SecretInput.read().strip());
    }

    /**
     * What the build starts from. For a checkpoint, all three parts are absent.
     *
     * @param upload sends the Dockerfile's context or the image's archive
     * @param needsUpload false if the upload, which may be large, can wait until the server finds that it is needed
     */
    private record Source(
            @Nullable String image,
            @Nullable String dockerfile,
            Optional<Function<ApiClient, UploadDocument>> upload,
            boolean needsUpload) {}

    private Source dockerfileSource(Map<String, String> buildArgs, BuildSecrets secrets) throws IOException {
        var dockerfile = LocalDockerfile.read(folder, file, buildArgs, target);
        DockerfileCheck.requireInputs(
                dockerfile.plan(), secrets, noNetwork ? NetworkPolicy.NOTHING : BuildRequest.PUBLIC_INTERNET);
        if (!dockerfile.usesContext() && !dockerfile.mayUseContext()) {
            return new Source(null, dockerfile.text(), Optional.empty(), false);
        }
        BuildContext files = dockerfile.requireContext();
        Function<ApiClient, UploadDocument> send = api -> {
            try {
                return TarSink.stream(files::sendTo, tar -> upload(api, streamOf(tar)));
            } catch (IOException e) {
                throw LocalFileError.couldNot("read the build's files", e);
            }
        };
        return new Source(null, dockerfile.text(), Optional.of(send), dockerfile.usesContext() || detach);
    }

    /**
     * Tells an archive's path from an image's name, which never begins with a dot or a slash, or ends like an
     * archive's.
     */
    private Source imageSource() throws IOException {
        if (image == null || !image.matches("[./].*|[^:]*\\.(tar|tgz|tar\\.\\w+)")) {
            return new Source(image, null, Optional.empty(), false);
        }
        Path archive = Path.of(image);
        if (Files.readAttributes(archive, BasicFileAttributes.class).isDirectory()) {
            throw FirepitException.invalid(
                    "--image",
                    "%s is a folder; pack an OCI layout with `tar -C FOLDER -cf image.tar .`".formatted(image));
        }
        BodyPublisher content =
                Files.isRegularFile(archive) ? BodyPublishers.ofFile(archive) : streamOf(Files.newInputStream(archive));
        return new Source(null, null, Optional.of(api -> upload(api, content)), true);
    }

    private static BodyPublisher streamOf(InputStream pipe) {
        return BodyPublishers.ofInputStream(() -> pipe);
    }

    private static UploadDocument upload(ApiClient api, BodyPublisher content) {
        return api.upload("POST", "/uploads", content, UploadDocument.class).document();
    }

    private static ApiReply<BuildDocument> await(BuildFollower follower) {
        var signals = SignalWaiter.trap();
        var work = BackgroundTask.call(
                () -> follower.follow(line -> System.err.println(BuildFollower.describe(line.document()))));
        if (signals.await(work).isPresent()) {
            Printer.note("cancelling the build");
            var _ = BackgroundTask.call(follower::cancel);
            if (signals.await(work).isPresent()) {
                throw new FirepitException(BUILD_FAILED, "interrupted again; the build may still be ending");
            }
        }
        return BackgroundTask.result(work);
    }

    private int report(ApiReply<BuildDocument> reply) {
        BuildDocument build = reply.document();
        if (json) {
            Printer.line(reply.prettyJson());
        }
        if (build.failure() != null) {
            Printer.note(build.failure());
            return ExitCode.SOFTWARE;
        }
        if (!json) {
            Printer.line(build.template() + ":" + build.id());
        }
        return ExitCode.OK;
    }
}
