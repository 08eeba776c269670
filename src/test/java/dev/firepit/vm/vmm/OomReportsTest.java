package dev.firepit.vm.vmm;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Tests how the agent's reports are found in a console's output. */
class OomReportsTest {
    private final List<String> found = new ArrayList<>();
    private final OomReports reports = new OomReports(found::add);

    @Test
    void aReportIsFoundOnceWhereverTheOutputIsSplit() {
        "noise\n[ 1.5] firepit agent: out of memory: 97 Web Content\r\nfirepit agent: out of memory: 0 java\n"
                .chars()
                .forEach(next -> reports.scan(Character.toString(next)));

        assertThat(found)
                .containsExactly("the kernel killed Web Content, a process of command 97", "the kernel killed java");
    }

    @Test
    void aGuestCanNeitherFloodTheEventsNorPutControlCharactersInThem() {
        reports.scan("firepit agent: out of memory: 1 \u001b[2J\n");
        assertThat(found).isEmpty();

        reports.scan("firepit agent: out of memory: 1 x\n".repeat(1000));
        assertThat(found).hasSize(10);
    }
}
