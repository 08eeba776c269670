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

/** The agent's frames, each by the decoder of its kind. With no socket, it runs far faster than {@link AgentTarget}. */
public final class FramesTarget implements FuzzTarget.Framed {
    @Override
    public Sample sample(SeededRandom dice) {
        var script = new FrameScript();
        List<Object> meaning = dice.several(1, 4, () -> switch (dice.below(5)) {
            case 0 -> script.frame(ReplyFrame.Kind.ENTRY).anyEntry(dice);
            case 1 -> script.anyChange(dice);
            case 2 -> script.anyProcess(dice);
            case 3 -> script.anyDifference(dice);
            default -> script.frame(ReplyFrame.Kind.DATA).anyData(dice);
        });
        if (dice.flag()) {
            script.frame(ReplyFrame.Kind.DONE);
        } else {
            script.frame(ReplyFrame.Kind.FAILED).data((byte) dice.below(18));
            script.number(dice.below(128)).text(dice.text());
        }
        return new Sample(script.bytes(), meaning);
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
                case DIFFERENCE -> items.add(Difference.from(reply));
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
    public List<String> words() {
        return FrameScript.WORDS;
    }
}
