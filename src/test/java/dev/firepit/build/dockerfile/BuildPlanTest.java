package dev.firepit.build.dockerfile;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firepit.build.dockerfile.BuildPlan.BaseConfig;
import dev.firepit.sandbox.template.DockerfileSettings;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests what a Dockerfile is planned to do, and what is refused before any step. A semicolon stands for a new line. */
class BuildPlanTest {
    private static final Map<String, BaseConfig> BASES = Map.of(
            "a",
            new BaseConfig(Map.of("HOME", "/home/app"), "/app", DockerfileSettings.NONE),
            "onbuild",
            new BaseConfig(
                    Map.of(),
                    "/",
                    new DockerfileSettings(List.of("/bin/bash", "-c"), List.of("COPY --from=tools /x /", "RUN make"))));

    private static BuildPlan plan(String text) {
        return BuildPlan.of(
                Dockerfile.parse(text.replace(';', '\n')),
                Map.of("GIVEN", "given"),
                null,
                (name, _, _) -> Optional.ofNullable(BASES.get(name)));
    }

    private static BuildPlan.Step last(String text) {
        return plan(text).stages().getLast().steps().getLast();
    }

    private static Mount mount(String options) {
        return last("FROM a AS s;FROM a;RUN --mount=" + options + " true")
                .mounts()
                .getFirst();
    }

    private static RemoteSource remote(String arguments) {
        return ((PlannedAction.Download)
                        last("FROM a;ADD " + arguments + " /").sources().getFirst())
                .remote();
    }

    @Test
    void mountsHaveBuildKitsDefaults() {
        assertThat(mount("target=.")).isEqualTo(new Mount.Bind(".", true, new FileOrigin.Context(), "/"));
        assertThat(mount("from=S,src=../x,dst=\"/a b\",rw"))
                .isEqualTo(new Mount.Bind("/a b", false, new FileOrigin.EarlierStage(0), "/x"));
        assertThat(mount("type=cache,target=$HOME//.npm/,uid=5,sharing=locked"))
                .isEqualTo(new Mount.Cache(
                        "/home/app//.npm/",
                        false,
                        "/home/app/.npm",
                        null,
                        "/",
                        new Mount.Permissions(5, 0, 0755),
                        true));
        assertThat(mount("type=tmpfs,'\"target=/a,b\"',size=1.5KiB")).isEqualTo(new Mount.Tmpfs("/a,b", false, 1536));
        var forRoot = new Mount.Permissions(0, 0, 0400);
        assertThat(mount("type=secret,id=npm"))
                .isEqualTo(new Mount.BuildSecret("npm", "/run/secrets/npm", null, forRoot, false));
        assertThat(mount("type=secret,target=/root/.npmrc,required"))
                .isEqualTo(new Mount.BuildSecret(".npmrc", "/root/.npmrc", null, forRoot, true));
        assertThat(mount("type=secret,id=npm,env=TOKEN"))
                .isEqualTo(new Mount.BuildSecret("npm", null, "TOKEN", forRoot, false));
    }

    @Test
    void aUrlIsAFileUnlessItNamesARepository() {
        assertThat(remote("https://a.test/x/a%20b+c.tgz?v=1#top"))
                .isEqualTo(new RemoteSource.File(
                        new RemoteSource.Address("https", "", "a.test", "/x/a%20b+c.tgz?v=1"), "a b+c.tgz", null));
        var address = new RemoteSource.Address("https", "me:pw@", "a.test:8443", "/app.git");
        assertThat(remote("--checksum=BE1f --keep-git-dir https://me:pw@a.test:8443/app.git#v1:docs"))
                .isEqualTo(new RemoteSource.Git(address, "v1", "docs", true, true, "be1f"));
        assertThat(remote("https://me:pw@a.test:8443/app.git?branch=main&submodules=false"))
                .isEqualTo(new RemoteSource.Git(address, "refs/heads/main", "", false, false, null));
    }

    @Test
    void aBasesTriggersRunFirstWithItsShellAndBringTheirStages() {
        BuildPlan plan = plan("FROM a AS tools;FROM a AS unused;RUN --mount=type=nosuch x;FROM onbuild;USER app");
        assertThat(plan.stages()).map(BuildPlan.PlannedStage::index).containsExactly(0, 2);
        assertThat(plan.steps().map(BuildPlan.Step::title))
                .containsExactly(
                        "line 4, ONBUILD COPY --from=tools /x /", "line 4, ONBUILD RUN make", "line 5, USER app");
        assertThat(((PlannedAction.Run) plan.stages().getLast().steps().get(1).action()).argv())
                .containsExactly("/bin/bash", "-c", "make");
        assertThat(plan.stages().getLast().settings().onBuild()).isEmpty();
    }

    @Test
    void aTriggerKeepsItsHereDocument() {
        assertThat(last("FROM a AS p;ONBUILD COPY <<EOF /x;in $HOME;EOF;FROM p").sources())
                .containsExactly(new PlannedAction.Document("EOF", "in /home/app\n"));
    }

    @Test
    void theLaterOfAnArgAndAnEnvCountsWithinAStage() {
        assertThat(last("FROM a;ARG A=1;ENV A=2;USER $A").action()).isEqualTo(new PlannedAction.SetUser("2"));
        assertThat(last("FROM a;ENV A=1;ARG A=2;USER $A").action()).isEqualTo(new PlannedAction.SetUser("2"));
        assertThat(last("FROM a AS p;ENV A=1;ARG A=2 B=$A;FROM p;USER $A$B").action())
                .isEqualTo(new PlannedAction.SetUser("12"));
        assertThat(last("ARG G=global;FROM a AS s;ARG G GIVEN=x TARGETSTAGE;USER $G-$GIVEN-$TARGETSTAGE")
                        .action())
                .isEqualTo(new PlannedAction.SetUser("global-given-s"));
    }

    @Test
    void aStepThatDependsOnAnUnknownBaseIsNotJudged() {
        assertThat(last("FROM unknown;ENV B=$A;RUN --mount=type=cache,target=/c,uid=$B x")
                        .isCertain())
                .isFalse();
        assertThat(last("FROM unknown;ENV B=1;RUN --mount=type=cache,target=/c,uid=$B echo $A")
                        .isCertain())
                .isTrue();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '~', textBlock = """
            FROM a;RUN --mount=type=volume,target=/x y|line 2: there is no mount of type 'volume'
            FROM a;RUN --mount=type=cache y|line 2: the mount needs a target
            FROM a;RUN --mount=target=/ y|line 2: nothing can be mounted at /
            FROM a;RUN --mount=target=.. y|line 2: nothing can be mounted at /
            FROM a;WORKDIR ..;RUN --mount=type=tmpfs,target=. y|line 3: nothing can be mounted at /
            FROM unknown AS s;WORKDIR /;FROM s;RUN --mount=target=. y|line 4: nothing can be mounted at /
            FROM a;RUN --mount=target=/x,uid=1 y|line 2: a bind mount has no option 'uid'
            FROM a;RUN --mount=type=cache,target=/x,uid=$NONE y|line 2: the mount's uid must be a number
            FROM a;RUN --mount=type=ssh,required y|line 2: a build can't use an SSH agent
            FROM a;RUN --mount=from=b,target=/x y;FROM a AS b;COPY --from=0 x y|line 2: 'b' isn't an earlier stage
            FROM a;ADD git@a.test:team/app.git /|line 2: a remote source must begin with https://
            FROM a;COPY https://a.test/x /|line 2: COPY takes only local files
            FROM a;ADD --checksum=sha256:00 https://a.test/x /|line 2: a file's --checksum must be
            FROM a;ADD --checksum=abc x /|line 2: --checksum needs exactly one source
            FROM a;ADD https://a.test/x.git#--upload-pack=x /|its ref can't begin with -
            FROM a;COPY --chmod=u+q x /|line 2: the mode 'u+q' isn't octal or symbolic
            FROM a;EXPOSE http|line 2: EXPOSE: 'http' is no port
            FROM a;ENV A="${NONE:?give it}"|line 2: NONE isn't set: give it
            FROM unknown;ENV A=${NONE|line 2: ${NONE must go on with
            FROM $NONE|line 1: '$NONE' is empty
            FROM --platform=linux/arm64 a|line 1: the platform 'linux/arm64' can't run here
            """)
    void refusesByLine(String text, String message) {
        assertThatThrownBy(() -> plan(text)).hasMessageContaining(message);
    }

    @ParameterizedTest
    @CsvSource({"FROM a", "FROM a;WORKDIR /;WORKDIR src", "FROM unknown", "FROM unknown;WORKDIR /$APP"})
    void aMountMayCoverAWorkingFolderThatIsNotKnownToBeTheRoot(String start) {
        assertThat(last(start + ";RUN --mount=target=. y").mounts()).hasSize(1);
    }

    @Test
    void triggersAndVariablesCannotMakeAPlanOfAnySize() {
        String copies = ";COPY --from=0 $A$A$A$A$A$A$A$A /".repeat(100);
        assertThatThrownBy(() -> plan("FROM a;FROM a;ENV A=" + "a".repeat(30_000) + copies))
                .hasMessageContaining("the build grows too large");
    }
}
