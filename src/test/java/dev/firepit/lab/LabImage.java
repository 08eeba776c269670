package dev.firepit.lab;

import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.StoredJson;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A container image that a test makes, in OCI's form or as {@code docker save} writes it. */
public final class LabImage {
    static final String MANIFEST = "application/vnd.oci.image.manifest.v1+json";
    static final String INDEX = "application/vnd.oci.image.index.v1+json";

    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    private record Layer(byte[] plain, byte[] compressed, String compression) {}

    private final String architecture;
    private final Map<String, ?> config;
    private final List<Layer> layers = new ArrayList<>();

    /** {@code config} may hold the image's {@code Env}, {@code User} and {@code WorkingDir}. */
    public LabImage(String architecture, Map<String, ?> config) {
        this.architecture = architecture;
        this.config = config;
    }

    public static LabImage busybox() {
        return new LabImage("amd64", Map.of()).layer(LabTar.busybox(), "gzip");
    }

    public LabImage layer(LabTar files, String packing) {
        layers.add(new Layer(files.bytes(), files.packed(packing), packing));
        return this;
    }

    public static String digest(byte[] blob) {
        return "sha256:" + HostFiles.sha256(blob);
    }

    /** Its configuration, then its layers. */
    public List<byte[]> blobs() {
        return Stream.concat(Stream.of(configuration()), layers.stream().map(Layer::compressed))
                .toList();
    }

    private byte[] configuration() {
        var rootfs = Map.of(
                "type",
                "layers",
                "diff_ids",
                layers.stream().map(layer -> digest(layer.plain)).toList());
        return StoredJson.bytes(
                Map.of("os", "linux", "architecture", architecture, "config", config, "rootfs", rootfs));
    }

    public byte[] manifest() {
        return StoredJson.bytes(Map.of(
                "schemaVersion",
                2,
                "mediaType",
                MANIFEST,
                "config",
                descriptor("application/vnd.oci.image.config.v1+json", configuration()),
                "layers",
                layers.stream()
                        .map(layer -> descriptor(
                                "application/vnd.oci.image.layer.v1.tar+" + layer.compression, layer.compressed))
                        .toList()));
    }

    static byte[] index(LabImage... images) {
        var manifests = Stream.of(images).map(image -> {
            Map<String, Object> entry = descriptor(MANIFEST, image.manifest());
            entry.put("platform", Map.of("os", "linux", "architecture", image.architecture));
            return entry;
        });
        return StoredJson.bytes(Map.of("schemaVersion", 2, "mediaType", INDEX, "manifests", manifests.toList()));
    }

    private static Map<String, Object> descriptor(String type, byte[] blob) {
        return new HashMap<>(Map.of("mediaType", type, "digest", digest(blob), "size", blob.length));
    }

    public LabTar ociArchive() {
        LabTar tar = new LabTar()
                .file("oci-layout", "{\"imageLayoutVersion\":\"1.0.0\"}")
                .file("index.json", 0644, index(this));
        Stream.concat(blobs().stream(), Stream.of(manifest()))
                .forEach(blob -> tar.file("blobs/sha256/" + HostFiles.sha256(blob), 0644, blob));
        return tar;
    }

    public LabTar dockerArchive() {
        var tar = new LabTar();
        List<String> names = layers.stream()
                .map(layer -> HostFiles.sha256(layer.plain) + "/layer.tar")
                .toList();
        IntStream.range(0, names.size()).forEach(i -> tar.file(names.get(i), 0644, layers.get(i).plain));
        String configName = HostFiles.sha256(configuration()) + ".json";
        return tar.file(configName, 0644, configuration())
                .file(
                        "manifest.json",
                        0644,
                        StoredJson.bytes(List.of(
                                Map.of("Config", configName, "RepoTags", List.of("app:latest"), "Layers", names))));
    }
}
