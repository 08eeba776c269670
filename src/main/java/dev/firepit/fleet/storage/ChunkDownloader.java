package dev.firepit.fleet.storage;

import static java.util.Objects.requireNonNull;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.host.ByteRange;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.store.Store;
import dev.firepit.vm.chunk.Chunk;
import dev.firepit.vm.chunk.ChunkWorkers;
import dev.firepit.vm.chunk.CorruptDataException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Rebuilds a tenant's files from the bucket, verifying each chunk. Syncing is left to the caller. */
record ChunkDownloader(TenantId tenant, ChunkObjects objects, Store store) {
    /** With a base, the new file is a reflink of that, and only the chunks that differ are fetched. */
    void download(StoredFile wanted, Path file, Optional<BaseSnapshot.File> base) throws IOException {
        if (base.isPresent()) {
            HostFiles.reflink(base.get().path(), file);
        }
        HostFiles.setLength(file, wanted.length());
        NavigableMap<Integer, ChunkRef> lists = wanted.lists();
        Map<Integer, ChunkRef> oldLists =
                base.<Map<Integer, ChunkRef>>map(old -> old.stored().lists()).orElse(Map.of());
        try (var target = FileChannel.open(file, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            for (List<Integer> spans : StoredFile.rounds(differences(lists, oldLists))) {
                NavigableMap<Integer, ChunkRef> chunks = objects.chunksOf(tenant, lists, spans);
                List<Integer> changed = changed(chunks, oldLists, spans);
                punchHoles(
                        wanted,
                        file,
                        changed.stream()
                                .filter(chunk -> !chunks.containsKey(chunk))
                                .toList());
                for (List<Integer> batch : wanted.batches(
                        changed.stream().filter(chunks::containsKey).toList())) {
                    store.ensureFree((long) batch.size() * wanted.chunkBytes());
                    ChunkWorkers.forEach(
                            batch,
                            BucketClient.CONCURRENT_REQUESTS,
                            chunk -> write(requireNonNull(chunks.get(chunk)), target, wanted.offsetOf(chunk)));
                }
            }
        }
        HostFiles.setMode(file, wanted.mode());
    }

    private List<Integer> changed(Map<Integer, ChunkRef> chunks, Map<Integer, ChunkRef> oldLists, List<Integer> spans)
            throws IOException {
        try {
            return differences(chunks, objects.chunksOf(tenant, oldLists, spans));
        } catch (CorruptDataException e) {
            // The base's lists are damaged. That doesn't harm the wanted snapshot, but the base's content in these
            // spans is unknown, so every chunk counts as changed.
            return spans.stream()
                    .flatMap(span -> IntStream.range(span * StoredFile.SPAN_CHUNKS, (span + 1) * StoredFile.SPAN_CHUNKS)
                            .boxed())
                    .toList();
        }
    }

    /** The positions at which two lists differ, in order. */
    private static List<Integer> differences(Map<Integer, ChunkRef> one, Map<Integer, ChunkRef> other) {
        return Stream.concat(one.keySet().stream(), other.keySet().stream())
                .distinct()
                .filter(at -> !Optional.ofNullable(one.get(at))
                        .map(ChunkRef::digest)
                        .equals(Optional.ofNullable(other.get(at)).map(ChunkRef::digest)))
                .sorted()
                .toList();
    }

    private void write(ChunkRef ref, FileChannel target, long offset) throws IOException {
        byte[] content = objects.get(tenant, ref);
        var old = new byte[content.length];
        HostFiles.readFully(target, ByteBuffer.wrap(old), offset);
        Chunk.writeOver(content, old, target, offset);
    }

    /** Turns these chunks into holes, by reflinking an empty sparse file over them. */
    private static void punchHoles(StoredFile shape, Path file, List<Integer> chunks) throws IOException {
        var holes = new ArrayList<ByteRange>();
        chunks.stream()
                .filter(chunk -> shape.lengthOf(chunk) > 0)
                .forEach(chunk -> ByteRange.append(holes, shape.offsetOf(chunk), shape.lengthOf(chunk)));
        Path empty = Path.of(file + ".hole");
        for (ByteRange hole : holes) {
            HostFiles.setLength(empty, hole.length());
            HostFiles.reflinkInto(empty, file, hole.offset());
        }
        Files.deleteIfExists(empty);
    }
}
