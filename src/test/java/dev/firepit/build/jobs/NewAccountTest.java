package dev.firepit.build.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests which accounts a build may create, and the edits that add one to a guest's files. */
class NewAccountTest {
    private static final String PASSWD = "root:x:0:0:root:/root:/bin/sh\n";
    private static final String GROUPS = "root:x:0:\n";

    @Test
    void anAccountGetsOneLineInEachFile() {
        var account = NewAccount.of("app", PASSWD, GROUPS);
        assertThat(account.addToPasswd(PASSWD, GuestAccounts.home("app"), "/bin/bash"))
                .isEqualTo(PASSWD + "app:x:1000:1000::/home/app:/bin/bash\n");
        assertThat(account.addToGroup(GROUPS)).isEqualTo(GROUPS + "app:x:1000:\n");
        assertThat(account.addToShadow("")).isEqualTo("app:*:::::::\n");
    }

    @Test
    void aLastLineWithoutANewlineIsEndedFirst() {
        assertThat(NewAccount.of("app", PASSWD, GROUPS).addToGroup("root:x:0:")).isEqualTo("root:x:0:\napp:x:1000:\n");
    }

    @Test
    void theIdIsTheLowestThatNoUserOrGroupHas() {
        String passwd = PASSWD + "# a comment\n\nnode:x:1000:100::/:/bin/sh\nlater:x:1003:100::/:/bin/sh\n";
        assertThat(NewAccount.of("app", passwd, GROUPS + "staff:x:1001:\n").id())
                .isEqualTo(1002);
    }

    @Test
    void aGroupThatHasTheNameIsLeftAlone() {
        String groups = GROUPS + "staff:x:50:\n";
        assertThat(NewAccount.of("staff", PASSWD, groups).addToGroup(groups)).isEqualTo(groups + "staff1000:x:1000:\n");
    }

    @Test
    void onlyAWholeNameInTheFirstFieldIsListed() {
        String passwd = PASSWD + "username:x:1000:1000:user:/home/user:/bin/sh\n";
        assertThat(NewAccount.isListed("username", passwd)).isTrue();
        assertThat(NewAccount.isListed("user", passwd)).isFalse();
    }

    @ParameterizedTest
    @CsvSource({"user,true", "_apt-2,true", "root,false", "1000,false", "app:staff,false", "../x,false", "'a b',false"})
    void onlyAPlainNameOtherThanRootIsCreated(String name, boolean creatable) {
        assertThat(GuestAccounts.isCreatable(name)).isEqualTo(creatable);
    }
}
