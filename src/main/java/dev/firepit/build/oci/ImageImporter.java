package dev.firepit.build.oci;

import static dev.firepit.base.error.ErrorCode.BUILD_FAILED;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.base.host.Compression;
import dev.firepit.base.host.DataFolder;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.NetNamespace;
import dev.firepit.base.host.StoredJson;
import dev.firepit.base.settings.Settings;
import dev.firepit.egress.gateway.GatewayFactory;
import dev.firepit.egress.policy.EgressLog;
import dev.firepit.egress.policy.NetworkPolicy;
import dev.firepit.egress.policy.NetworkPolicyService;
import dev.firepit.egress.policy.PolicyEvaluator;
import dev.firepit.egress.secret.CertificateAuthority;
import dev.firepit.egress.secret.Certificates;
import dev.firepit.vm.network.Nic;
import dev.firepit.vm.network.Slot;
import jakarta.inject.Singleton;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Opens container images for a build. */
@Singleton
public final class ImageImporter {
    private static final int CHUNK = 1 << 20;

    /**
     * What an import needs to know of its build.
     *
     * @param id the id under which the gateway logs
     * @param network the build's policy, whose allow rules can name private hosts that a registry redirects to
     * @param folder a new working folder, which is deleted when the image is closed
     * @param check runs periodically during long steps, and may throw to stop them
     * @param progress takes lines for the build's log
     */
    public record Request(
            String id,
            TenantId tenant,
            List<ImageSource.Login> logins,
            NetworkPolicy network,
            Path folder,
            Runnable check,
            Consumer<String> progress) {}

    private interface DownloadSetup {
        ImageDownloader prepare(Bubblewrap tools, Undo resources) throws IOException;
    }

    private final Settings settings;
    private final NetworkPolicyService egress;
    private final GatewayFactory gateways;
    private final EgressLog egressLog;
    private final CertificateAuthority authority;
    private final List<RegistryMirror> mirrors;

    ImageImporter(
            Settings settings,
            NetworkPolicyService egress,
            GatewayFactory gateways,
            EgressLog egressLog,
            CertificateAuthority authority) {
        this.settings = settings;
        this.egress = egress;
        this.gateways = gateways;
        this.egressLog = egressLog;
        this.authority = authority;
        mirrors = RegistryMirror.allOf(settings);
    }

    /** The size limit in bytes for an image, or for any upload for a build. */
    public static long limit(Settings settings) {
        return (long) settings.template().maxMib() << 20;
    }

    public static FirepitException tooLarge(String what, long limit) {
        return new FirepitException(
                ErrorCode.TOO_LARGE,
                "%s is over the size limit of %d MiB; make it smaller, or raise firepit.template.max-mib"
                        .formatted(what, limit >> 20));
    }

    /** Reads the image's configuration, and none of its layers yet. */
    public OpenImage open(ImageSource source, Request request) {
        return switch (source) {
            case ImageSource.Archive(Path file) ->
                openWith(source, request, (tools, _) -> {
                    prepareArchive(file, tools.etc().resolve("archive"), request.check());
                    return ImageDownloader.ofArchive(tools);
                });
            case ImageSource.Remote remote -> openRemote(remote, request);
        };
    }

    /**
     * Tries the registry's mirrors and then the registry. An image that comes with a login may be private, so no mirror
     * is asked for it.
     */
    private OpenImage openRemote(ImageSource.Remote remote, Request request) {
        if (ImageSource.Remote.isLoopback(remote.registry())) {
            throw new FirepitException(
                    BUILD_FAILED,
                    ("%s is on loopback, which no build can reach;"
                                    + " name the registry by an address that firepit.egress.private opens,"
                                    + " or build from `docker save`'s archive")
                            .formatted(remote.name()));
        }
        Optional<ImageSource.Login> login = request.logins().reversed().stream()
                .filter(given -> given.registry().equals(remote.registry()))
                .findFirst();
        for (RegistryMirror mirror : mirrors) {
            if (login.isEmpty() && mirror.origin().equals(remote.registry())) {
                Optional<OpenImage> found = tryMirror(mirror, remote, request);
                if (found.isPresent()) {
                    return found.get();
                }
            }
        }
        return openRegistry(remote, login, egress.evaluatorFor(request.tenant(), policyFor(remote, request)), request);
    }

    private Optional<OpenImage> tryMirror(RegistryMirror mirror, ImageSource.Remote remote, Request request) {
        ImageSource.Remote copy = mirror.locate(remote);
        PolicyEvaluator rules = egress.evaluatorOpening(mirror.host(), request.tenant(), policyFor(copy, request));
        request.progress().accept("asking the mirror " + mirror.host());
        try {
            return Optional.of(openRegistry(copy, mirror.login(), rules, request));
        } catch (FirepitException e) {
            request.check().run();
            if (e.code() != BUILD_FAILED) {
                throw e;
            }
            request.progress().accept("going on without that mirror, since " + e.getMessage());
            return Optional.empty();
        }
    }

    /** The download gets this one login, so it has no other password that it could send to the wrong host. */
    private OpenImage openRegistry(
            ImageSource.Remote remote, Optional<ImageSource.Login> login, PolicyEvaluator rules, Request request) {
        return openWith(remote, request, (tools, resources) -> {
            writeClientConfig(tools.etc(), login);
            long openedAt = System.currentTimeMillis();
            return ImageDownloader.ofRemote(
                    tools,
                    remote,
                    connect(request.id(), rules, resources),
                    () -> lastRefusal(request.tenant(), request.id(), openedAt));
        });
    }

    private OpenImage openWith(ImageSource source, Request request, DownloadSetup setup) {
        try (var resources = new Undo()) {
            resources.add(() -> HostFiles.deleteDeepTree(request.folder()));
            // The file size limit also applies to the disk image, so it leaves room for the filesystem's overhead.
            var tools = new Bubblewrap(request.folder(), 4 * limit(settings) + (1L << 30), request.check());
            ImageDownloader download = setup.prepare(tools, resources);
            ImageConfig config = download.config();
            return new OpenImage(download, tools, config, limit(settings), resources.handOver());
        } catch (IOException e) {
            throw FirepitException.couldNot("open " + source.name(), e);
        }
    }

    /** Puts the archive where skopeo can read it, uncompressed: Debian 12's skopeo can't read a gzipped one. */
    private void prepareArchive(Path archive, Path plain, Runnable check) throws IOException {
        try (var file = new BufferedInputStream(Files.newInputStream(archive));
                InputStream content = Compression.decompress(file)) {
            if (content instanceof BufferedInputStream) {
                Files.createLink(plain, archive);
                return;
            }
            try (OutputStream copy = Files.newOutputStream(plain)) {
                for (byte[] chunk = content.readNBytes(CHUNK); chunk.length > 0; chunk = content.readNBytes(CHUNK)) {
                    copy.write(chunk);
                    check.run();
                    OpenImage.requireWithinLimit(Files.size(plain), limit(settings));
                    DataFolder.requireFreeSpace(plain);
                }
            }
        }
    }

    private void writeClientConfig(Path etc, Optional<ImageSource.Login> login) throws IOException {
        Files.writeString(etc.resolve("resolv.conf"), "nameserver " + Nic.USER.hostAddress() + "\n");
        var roots = new ArrayList<>(Certificates.systemAuthorities());
        settings.egress().caFile().ifPresent(file -> roots.addAll(Certificates.readFile(file)));
        roots.add(authority.certificate());
        Files.writeString(
                etc.resolve("roots.pem"), roots.stream().map(Certificates::pem).collect(Collectors.joining()));
        var auths = new HashMap<String, Map<String, String>>();
        login.ifPresent(given -> {
            byte[] pair = (given.username() + ":" + given.password()).getBytes(UTF_8);
            auths.put(given.registry(), Map.of("auth", Base64.getEncoder().encodeToString(pair)));
        });
        Files.write(etc.resolve("auth.json"), StoredJson.bytes(Map.of("auths", auths)));
    }

    /** A registry redirects its clients to token servers and blob stores, so the whole public internet is allowed. */
    private static NetworkPolicy policyFor(ImageSource.Remote remote, Request request) {
        NetworkPolicy own = request.network();
        // Only a rule that names a private host can reach it, even where the operator has opened it.
        return new NetworkPolicy(List.of("*", "passthrough " + remote.registry()), List.of(), List.of(), List.of())
                .and(new NetworkPolicy(own.allow(), List.of(), own.profiles(), List.of()));
    }

    /** Creates a network namespace behind the gateway. */
    private NetNamespace connect(String build, PolicyEvaluator rules, Undo resources) throws IOException {
        Slot slot = resources.add(Slot.create(), Slot::close);
        NetNamespace inside = resources.add(slot.connectNamespaceAsGuest(), NetNamespace::close);
        resources.add(gateways.openForTemplate(build, slot, rules));
        return inside;
    }

    private Optional<String> lastRefusal(TenantId tenant, String build, long since) {
        return egressLog
                .read(tenant, build, 0, 100, line -> line.reason() != null && line.time() >= since)
                .reversed()
                .stream()
                .flatMap(refusal -> Stream.ofNullable(refusal.line().detail()))
                .findFirst();
    }
}
