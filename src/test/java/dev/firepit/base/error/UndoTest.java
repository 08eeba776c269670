package dev.firepit.base.error;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.ArrayList;
import org.junit.jupiter.api.Test;

/** Checks that every undo step runs even if one fails. */
class UndoTest {
    @Test
    void anErrorInOneStepSkipsNoOther() {
        var released = new ArrayList<String>();
        var undo = new Undo();
        undo.add("first", released::add);
        undo.add(() -> {
            throw new StackOverflowError();
        });
        undo.add("last", released::add);

        assertThatThrownBy(undo::close).isInstanceOf(StackOverflowError.class);

        assertThat(released).containsExactly("last", "first");
    }
}
