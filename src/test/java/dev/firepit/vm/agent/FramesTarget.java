package dev.firepit.vm.agent;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.base.error.FirepitException;
import dev.firepit.fuzz.FuzzTarget;
import dev.firepit.fuzz.SeededRandom;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * Fuzzes the decoder of each kind of frame from the agent. It needs no socket, so it runs far faster than
 * {@link AgentTarget}.
 */
public final class FramesTarget implements FuzzTarget.Framed {
    @Override
    public Sample sample(SeededRandom random) {
        var script = new FrameScript();
        List<Object> expected = random.listOf(1, 4, () -> switch (random.below(5)) {
            case 0 -> script.frame(ReplyFrame.Kind.ENTRY).anyEntry(random);
            case 1 -> script.anyChange(random);
            case 2 -> script.anyProcess(random);
            case 3 -> script.anyPair(random);
            default -> script.frame(ReplyFrame.Kind.DATA).anyData(random);
        });
        if (random.nextBoolean()) {
            script.frame(ReplyFrame.Kind.DONE);
        } else {
            script.frame(ReplyFrame.Kind.FAILED).data((byte) random.below(18));
            script.number(random.below(128)).text(random.text());
        }
        return new Sample(script.bytes(), expected);
    }

    @Override
    public List<?> read(InputStream in) throws IOException {
        var items = new ArrayList<Object>();
        while (true) {
            ReplyFrame reply = ReplyFrame.read(in);
            switch (reply.kind()) {
                case ENTRY -> items.add(FileInfo.from(reply));
                case CHANGE -> items.add(FileEvent.from(reply));
                case PROCESS -> items.add(ProcessInfo.from(reply));
                case PAIR -> items.add(EntryPair.from(reply));
                case DATA, OUTPUT -> items.add(ByteBuffer.wrap(reply.data()));
                case OPENED, GAP -> items.add(reply.kind());
                case DONE -> {
                    return items;
                }
                case FAILED -> {
                    FirepitException refusal = AgentErrors.from(reply);
                    assertThat(refusal.getMessage()).hasSizeLessThan(1000).doesNotContainPattern("\\p{Cc}");
                    return items;
                }
            }
        }
    }

    @Override
    public List<String> dictionary() {
        return FrameScript.WORDS;
    }
}
