package dev.firepit.build.jobs;

import static dev.firepit.base.error.ErrorCode.BUILD_FAILED;
import static dev.firepit.sandbox.template.CommandDefaults.ROOT;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.error.FirepitException;
import dev.firepit.build.dockerfile.RemoteSource;
import dev.firepit.sandbox.template.CommandDefaults;
import dev.firepit.sandbox.template.TemplateService;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Fetches the URLs and repositories of a build's ADDs. It does so with curl and git in a VM of {@code base}, so the
 * stage's image needs neither, the build's network policy applies, and the host parses nothing that a server sends.
 */
final class Downloader implements AutoCloseable {
    /** Each script leaves what it fetched in {@code files}, and the ids that a checksum may match in {@code ids}. */
    private static final String FETCH_FILE = """
            url=$1 name=$2
            mkdir files
            curl --fail --silent --show-error --globoff --location --proto =http,https --proto-redir =http,https \\
                --retry 2 --connect-timeout 60 --speed-time 300 --speed-limit 1 --remote-time \\
                ${AUTHORIZATION:+--header "Authorization: $AUTHORIZATION"} --output download --url "$url"
            touch -a download
            chmod 600 download
            sha256sum <download | cut -c 1-64 >ids
            mv download "files/$name"
            """;

    private static final String FETCH_REPOSITORY = """
            url=$1 ref=$2 public=$3 site=$4 keep=$5 submodules=$6
            export GIT_TERMINAL_PROMPT=0 GIT_ALLOW_PROTOCOL=https:http:git
            git() {
                command git -c advice.detachedHead=false -c init.defaultBranch=main -c core.logAllRefUpdates=false \\
                    ${AUTHORIZATION:+-c "http.$site.extraHeader=Authorization: $AUTHORIZATION"} "$@"
            }
            if [[ $ref == refs/* || $ref =~ ^([0-9a-f]{40}|[0-9a-f]{64})$ ]]; then
                git init --quiet files
                cd files
                git remote add -- origin "$url"
                if [[ $ref == refs/* ]]; then
                    git fetch --quiet --depth 1 --update-head-ok origin "+$ref:$ref"
                else
                    # Not every server lets a client ask for a commit by its id.
                    git fetch --quiet --depth 1 origin "$ref" 2>/dev/null || git fetch --quiet --tags origin
                fi
                git checkout --quiet --force --detach "$ref"
            else
                git clone --quiet --depth 1 ${ref:+--branch "$ref"} -- "$url" files
                cd files
            fi
            git rev-parse HEAD "${ref:-HEAD}" >../ids
            if $submodules && [[ -e .gitmodules ]]; then
                git submodule --quiet update --init --recursive --depth 1
            fi
            if $keep; then
                git remote set-url -- origin "$public"
            else
                find . -name .git -prune -exec rm -rf {} +
            fi
            """;

    /** Where a download is on the VM's disk, and its SHA-256 or its commit. */
    private record Fetched(String folder, String id) {}

    private final BuildJob job;
    private final BaseDiskResolver baseDisks;
    private final StageFactory stages;
    private @Nullable Stage fetcher;
    private int count;

    Downloader(BuildJob job, BaseDiskResolver baseDisks, StageFactory stages) {
        this.job = job;
        this.baseDisks = baseDisks;
        this.stages = stages;
    }

    /**
     * Returns the download as a source to copy into the stage. With a checksum, a cached step fetches nothing.
     * Without one, only fetching it tells whether it has changed.
     */
    CopyInstruction.Part part(RemoteSource remote, Stage into, PathFilter filter, boolean unpacks) {
        Optional<Fetched> early = remote.checksum() == null ? Optional.of(fetch(remote)) : Optional.empty();
        String id = early.map(Fetched::id).orElseGet(() -> String.valueOf(remote.checksum()));
        String identity = String.join(" ", "download", id, remote.address().urlWithoutLogin())
                + (remote instanceof RemoteSource.Git git
                        ? " %s %b %b".formatted(git.ref(), git.keepsGitFolder(), git.withSubmodules())
                        : "");
        var files = new StageFiles(identity, true, _ -> {
            Fetched fetched = early.orElseGet(() -> fetch(remote));
            try (var disk = fetcher().captureUncached()) {
                String root = into.disks().attach(disk).root();
                return new AttachedDisk(into.files(), root + fetched.folder + "/files");
            }
        });
        return switch (remote) {
            case RemoteSource.File file -> new CopyInstruction.Part(files, file.name(), filter, unpacks);
            case RemoteSource.Git git -> new CopyInstruction.Part(files, git.folder(), filter, false);
        };
    }

    private Fetched fetch(RemoteSource remote) {
        RemoteSource.Address address = remote.address();
        String folder = "/downloads/" + ++count;
        Stream<String> script = switch (remote) {
            case RemoteSource.File file -> Stream.of(FETCH_FILE, "curl", address.url(), file.name());
            case RemoteSource.Git git ->
                Stream.of(
                        FETCH_REPOSITORY,
                        "git",
                        address.url(),
                        git.ref(),
                        address.urlWithoutLogin(),
                        address.scheme() + "://" + address.host() + "/",
                        String.valueOf(git.keepsGitFolder()),
                        String.valueOf(git.withSubmodules()));
        };
        Map<String, String> env = Map.of("AUTHORIZATION", authorization(remote).orElse(""));
        var as = new CommandDefaults(env, ROOT, false, folder, true);
        fetcher().prepareForCommand(as);
        List<String> argv = Stream.concat(Stream.of("/bin/bash", "-euo", "pipefail", "-c"), script)
                .toList();
        Stage.Outcome outcome = fetcher().execute(argv, as, false);
        if (outcome.exit().exitCode() != 0) {
            throw new FirepitException(
                    BUILD_FAILED,
                    "%s couldn't be fetched%s"
                            .formatted(
                                    address.urlWithoutLogin(), outcome.output().tailForMessage()));
        }
        List<String> ids = fetcher()
                .files()
                .readText(ROOT, folder + "/ids")
                .orElse("")
                .lines()
                .filter(line -> line.matches("[0-9a-f]{40,64}"))
                .toList();
        String wanted = requireNonNullElse(remote.checksum(), "");
        if (ids.stream().noneMatch(id -> id.startsWith(wanted))) {
            throw new FirepitException(
                    BUILD_FAILED,
                    "the checksum of %s is %s, and not %s; it has changed, or was tampered with"
                            .formatted(
                                    address.urlWithoutLogin(),
                                    ids.stream().findFirst().orElse("unknown"),
                                    wanted));
        }
        return new Fetched(folder, ids.getFirst());
    }

    /** The value of the Authorization header, from the build secrets that BuildKit reads for this. */
    private Optional<String> authorization(RemoteSource remote) {
        String host = remote.address().host();
        if (remote instanceof RemoteSource.File) {
            String name = host.replaceFirst(":\\d+$", "");
            return secret("HTTP_AUTH_HEADER_" + name)
                    .or(() -> secret("HTTP_AUTH_TOKEN_" + name).map(token -> "Bearer " + token));
        }
        return Stream.of("." + host, "")
                .flatMap(
                        suffix -> secret("GIT_AUTH_HEADER" + suffix)
                                .or(() -> secret("GIT_AUTH_TOKEN" + suffix).map(Downloader::basic))
                                .stream())
                .findFirst();
    }

    private Optional<String> secret(String id) {
        return job.secrets().text(id).map(String::strip);
    }

    private static String basic(String token) {
        return "Basic " + Base64.getEncoder().encodeToString(("x-access-token:" + token).getBytes(UTF_8));
    }

    private Stage fetcher() {
        if (fetcher == null) {
            fetcher = stages.openAtFullSize(job, baseDisks.ofTemplate(job, TemplateService.BASE));
        }
        return fetcher;
    }

    /** Stops the VM, and discards what it has fetched. A later download boots another. */
    @Override
    public void close() {
        Optional<Stage> ending = Optional.ofNullable(fetcher);
        fetcher = null;
        ending.ifPresent(Stage::close);
    }
}
