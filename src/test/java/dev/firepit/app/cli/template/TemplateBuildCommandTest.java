package dev.firepit.app.cli.template;

import static org.assertj.core.api.Assertions.assertThat;
import static picocli.CommandLine.populateCommand;

import org.junit.jupiter.api.Test;

/** How {@code template build} reads its options. */
class TemplateBuildCommandTest {
    @Test
    void startOnceIsLeftToTheServerUnlessItIsGivenOrRefused() {
        assertThat(populateCommand(new TemplateBuildCommand(), "app").startOnce).isNull();
        assertThat(populateCommand(new TemplateBuildCommand(), "app", "--start-once").startOnce)
                .isTrue();
        assertThat(populateCommand(new TemplateBuildCommand(), "app", "--no-start-once").startOnce)
                .isFalse();
    }
}
