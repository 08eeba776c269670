package dev.firepit.build.jobs;

import static dev.firepit.base.error.ErrorCode.BUILD_FAILED;

import dev.firepit.base.error.FirepitException;
import dev.firepit.build.dockerfile.Instruction;
import dev.firepit.build.oci.ImageConfig;
import dev.firepit.sandbox.template.ImageService;
import dev.firepit.sandbox.template.StartCommand;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** Collects what one stage's CMD, ENTRYPOINT, EXPOSE and HEALTHCHECK say, on top of what its base said. */
final class ServiceInstructions {
    private final StartCommand inherited;
    private ImageService service;
    private boolean hasOwnCmd;

    ServiceInstructions(StartCommand inherited) {
        this.inherited = inherited;
        // A base that starts a script goes on doing so, unless this stage names a command of its own.
        service = inherited.service().withOff(inherited.service().off() || inherited.start() != null);
    }

    /** Reads the same four from an image's configuration. */
    static StartCommand ofImage(ImageConfig config) {
        ImageService service =
                ImageService.NONE.withCommand(config.entrypoint(), config.cmd()).withHealthCheck(config.healthCheck());
        for (String ports : config.exposedPorts()) {
            service = service.exposing(ports);
        }
        return StartCommand.NONE.withService(service);
    }

    /** {@code shell} is the stage's SHELL, and {@code expand} fills in its variables. */
    void apply(Instruction instruction, List<String> shell, UnaryOperator<String> expand) {
        String arguments = instruction.arguments();
        switch (instruction.keyword()) {
            case "CMD" -> {
                service = service.withCommand(service.entrypoint(), argv(arguments, shell));
                hasOwnCmd = true;
            }
            // As in Docker, this drops a CMD that came from the base.
            case "ENTRYPOINT" ->
                service = service.withCommand(argv(arguments, shell), hasOwnCmd ? service.cmd() : List.of());
            case "EXPOSE" ->
                Stream.of(expand.apply(arguments).split("\\s+", -1))
                        .filter(ports -> !ports.isEmpty())
                        .forEach(ports -> service = service.exposing(ports));
            case "HEALTHCHECK" -> service = service.withHealthCheck(healthCheck(arguments, shell));
            default -> throw new IllegalArgumentException(instruction.keyword());
        }
    }

    private static List<String> healthCheck(String arguments, List<String> shell) {
        if (arguments.equalsIgnoreCase("NONE")) {
            return List.of();
        }
        String[] words = arguments.split("\\s+", 2);
        if (words.length < 2 || !words[0].equalsIgnoreCase("CMD")) {
            throw new FirepitException(BUILD_FAILED, "write HEALTHCHECK CMD and a command, or HEALTHCHECK NONE");
        }
        return argv(words[1], shell);
    }

    private static List<String> argv(String arguments, List<String> shell) {
        return arguments.isEmpty()
                ? List.of()
                : Instruction.arrayIn(arguments)
                        .orElse(Stream.concat(shell.stream(), Stream.of(arguments))
                                .toList());
    }

    StartCommand result() {
        return inherited.withService(service);
    }
}
