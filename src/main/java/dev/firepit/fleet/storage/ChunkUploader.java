package dev.firepit.fleet.storage;

import static java.util.Objects.requireNonNull;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.fleet.ChunkTable;
import dev.firepit.base.concurrent.PeriodicJob;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.HostFiles;
import dev.firepit.vm.chunk.Chunk;
import dev.firepit.vm.chunk.ChunkWorkers;
import dev.firepit.vm.chunk.CorruptDataException;
import dev.firepit.vm.chunk.Digest;
import dev.firepit.vm.chunk.FileExtents;
import dev.firepit.vm.snapshot.Snapshot;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.IntPredicate;
import java.util.stream.Collectors;

/**
 * Uploads one snapshot's files. It doesn't read holes or blocks that are shared with the base snapshot, and it uploads
 * only the chunks that the bucket lacks.
 *
 * @param beforeBatch runs before each batch, and may throw to stop the upload
 */
record ChunkUploader(String snapshot, TenantId tenant, ChunkTable table, ChunkObjects objects, Runnable beforeBatch) {
    /** Which chunks of a file are the same in the corresponding file of a base snapshot, and that file's span lists. */
    private record BaseMatch(String snapshot, Map<Integer, ChunkRef> lists, IntPredicate sameChunk) {
        static BaseMatch none() {
            return new BaseMatch("", Map.of(), _ -> false);
        }
    }

    StoredFile uploadFile(Path file, Optional<BaseSnapshot> base) throws IOException {
        String name = String.valueOf(file.getFileName());
        StoredFile shape = shapeOf(file, name.equals(Snapshot.DISK) ? StoredFile.LARGE_CHUNK_BYTES : Chunk.BYTES);
        Optional<BaseMatch> match = base.flatMap(from -> from.image(name, shape.chunkBytes())
                .map(old -> new BaseMatch(from.snapshot().id(), old.stored().lists(), sharedBlocks(file, shape, old))));
        return send(file, shape, match.orElseGet(BaseMatch::none));
    }

    StoredFile uploadArtifact(Path file, Optional<BaseSnapshot> base) throws IOException {
        StoredFile shape = shapeOf(file, StoredFile.LARGE_CHUNK_BYTES);
        Optional<BaseMatch> match = base.flatMap(
                from -> Optional.ofNullable(from.contents().artifacts().get(String.valueOf(file.getFileName())))
                        .filter(old -> old.chunkBytes() == shape.chunkBytes())
                        .map(old -> new BaseMatch(from.snapshot().id(), old.lists(), _ -> true)));
        return send(file, shape, match.orElseGet(BaseMatch::none));
    }

    private static StoredFile shapeOf(Path file, int chunkBytes) throws IOException {
        return new StoredFile(Files.size(file), (int) Files.getAttribute(file, "unix:mode") & 0777, chunkBytes, "");
    }

    private static IntPredicate sharedBlocks(Path file, StoredFile shape, BaseSnapshot.File old) {
        var before = FileExtents.of(old.path());
        var own = FileExtents.of(file);
        // A balance or a defragmentation between the two listings could have reused an address for different data.
        if (!FileExtents.of(old.path()).layout().equals(before.layout())) {
            return _ -> false;
        }
        return chunk -> {
            Optional<Digest> place = own.locationOf(shape.offsetOf(chunk), shape.lengthOf(chunk));
            return place.isPresent()
                    && shape.lengthOf(chunk) == old.stored().lengthOf(chunk)
                    && place.equals(before.locationOf(shape.offsetOf(chunk), shape.lengthOf(chunk)));
        };
    }

    private StoredFile send(Path file, StoredFile shape, BaseMatch match) throws IOException {
        NavigableMap<Integer, BitSet> withData = Chunk.withData(file, shape.chunkBytes(), StoredFile.SPAN_CHUNKS);
        var lists = new TreeMap<Integer, ChunkRef>();
        try (var source = FileChannel.open(file)) {
            for (List<Integer> spans : StoredFile.rounds(withData.keySet())) {
                var unread = new TreeSet<Integer>();
                spans.forEach(span -> requireNonNull(withData.get(span)).stream()
                        .forEach(chunk -> unread.add(span * StoredFile.SPAN_CHUNKS + chunk)));
                NavigableMap<Integer, ChunkRef> chunks = inherit(unread, match);
                for (List<Integer> batch : shape.batches(unread)) {
                    chunks.putAll(put(read(source, shape, batch)));
                }
                lists.putAll(putLists(spans, chunks));
            }
        }
        return shape.withLists(lists);
    }

    /** Reuses the chunks that are the same in the base, and removes them from {@code unread}. */
    private NavigableMap<Integer, ChunkRef> inherit(Set<Integer> unread, BaseMatch match) throws IOException {
        Set<Integer> same = unread.stream().filter(match.sameChunk()::test).collect(Collectors.toSet());
        List<Integer> spans = same.stream()
                .map(chunk -> chunk / StoredFile.SPAN_CHUNKS)
                .distinct()
                .toList();
        try {
            NavigableMap<Integer, ChunkRef> chunks = objects.chunksOf(tenant, match.lists(), spans);
            chunks.keySet().retainAll(same);
            long[] ids = chunks.values().stream().mapToLong(ChunkRef::id).toArray();
            if (chunks.isEmpty() || table.inherit(snapshot, tenant, match.snapshot(), ids)) {
                unread.removeAll(same);
                return chunks;
            }
        } catch (CorruptDataException e) {
            PeriodicJob.logFailure(
                    "sending snapshot " + snapshot, FirepitException.couldNot("compare it with its ancestor", e));
        }
        return new TreeMap<>();
    }

    /** Reads the chunks, and leaves out those that are all zeros. */
    private static Map<Integer, byte[]> read(FileChannel source, StoredFile shape, List<Integer> chunks)
            throws IOException {
        var contents = new HashMap<Integer, byte[]>();
        for (int chunk : chunks) {
            var content = new byte[shape.lengthOf(chunk)];
            HostFiles.readFully(source, ByteBuffer.wrap(content), shape.offsetOf(chunk));
            if (!Chunk.isZero(content, 0, content.length)) {
                contents.put(chunk, content);
            }
        }
        return contents;
    }

    private Map<Integer, ChunkRef> putLists(List<Integer> spans, NavigableMap<Integer, ChunkRef> chunks)
            throws IOException {
        var lists = new HashMap<Integer, byte[]>();
        for (int span : spans) {
            var list = chunks.subMap(span * StoredFile.SPAN_CHUNKS, true, (span + 1) * StoredFile.SPAN_CHUNKS, false);
            if (!list.isEmpty()) {
                lists.put(span, ChunkRef.encode(list));
            }
        }
        Map<Integer, ChunkRef> refs = put(lists);
        refs.forEach((span, ref) -> objects.cacheList(ref, requireNonNull(lists.get(span))));
        return refs;
    }

    private record Piece(int position, Digest digest, ChunkTable.Names names) {}

    /** Records in the catalog that the snapshot uses these chunks, and uploads those that aren't in the bucket yet. */
    private Map<Integer, ChunkRef> put(Map<Integer, byte[]> contents) throws IOException {
        if (contents.isEmpty()) {
            return Map.of();
        }
        beforeBatch.run();
        var pieces = new ConcurrentLinkedQueue<Piece>();
        ChunkWorkers.forEach(List.copyOf(contents.entrySet()), content -> {
            var digest = Digest.of(content.getValue());
            var names = new ChunkTable.Names(objects.name(tenant, digest), objects.name(TenantId.EVERYONE, digest));
            pieces.add(new Piece(content.getKey(), digest, names));
        });
        Map<ChunkTable.Names, ChunkTable.Row> rows =
                table.claim(snapshot, tenant, pieces.stream().map(Piece::names).collect(Collectors.toSet()));

        var refs = new HashMap<Integer, ChunkRef>();
        var unsent = new HashMap<ChunkTable.Row, Piece>();
        for (Piece piece : pieces) {
            ChunkTable.Row row = requireNonNull(rows.get(piece.names()));
            refs.put(piece.position(), new ChunkRef(row.id(), row.tenant().equals(TenantId.EVERYONE), piece.digest()));
            if (!row.sent()) {
                unsent.put(row, piece);
            }
        }
        var sizes = new ConcurrentSkipListMap<Long, Integer>();
        ChunkWorkers.forEach(List.copyOf(unsent.entrySet()), BucketClient.CONCURRENT_REQUESTS, next -> {
            byte[] content = requireNonNull(contents.get(next.getValue().position()));
            sizes.put(
                    next.getKey().id(),
                    objects.put(next.getKey(), next.getValue().digest(), content));
        });
        if (!sizes.isEmpty()) {
            table.markUploaded(sizes);
        }
        return refs;
    }
}
