package dev.firepit.app.cli;

import static dev.firepit.base.error.ErrorCode.INVALID_REQUEST;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.app.cli.checkpoint.CheckpointCommand;
import dev.firepit.app.cli.checkpoint.DiffCommand;
import dev.firepit.app.cli.checkpoint.ForkCommand;
import dev.firepit.app.cli.checkpoint.RollbackCommand;
import dev.firepit.app.cli.copy.CpCommand;
import dev.firepit.app.cli.exec.ExecCommand;
import dev.firepit.app.cli.exec.RunCommand;
import dev.firepit.app.cli.exec.ShellCommand;
import dev.firepit.app.cli.host.BackupCommand;
import dev.firepit.app.cli.host.BenchCommand;
import dev.firepit.app.cli.host.DoctorCommand;
import dev.firepit.app.cli.host.DownCommand;
import dev.firepit.app.cli.host.HostCommand;
import dev.firepit.app.cli.host.ParkCommand;
import dev.firepit.app.cli.host.RestoreCommand;
import dev.firepit.app.cli.host.ServeCommand;
import dev.firepit.app.cli.host.SetupCommand;
import dev.firepit.app.cli.integration.E2bCommand;
import dev.firepit.app.cli.integration.McpCommand;
import dev.firepit.app.cli.network.ApprovalsCommand;
import dev.firepit.app.cli.network.CaCommand;
import dev.firepit.app.cli.network.NetworkCommand;
import dev.firepit.app.cli.network.SecretCommand;
import dev.firepit.app.cli.options.OptionalAmount;
import dev.firepit.app.cli.sandbox.CreateCommand;
import dev.firepit.app.cli.sandbox.EventsCommand;
import dev.firepit.app.cli.sandbox.ForwardCommand;
import dev.firepit.app.cli.sandbox.HistoryCommand;
import dev.firepit.app.cli.sandbox.LogsCommand;
import dev.firepit.app.cli.sandbox.LsCommand;
import dev.firepit.app.cli.sandbox.MountCommand;
import dev.firepit.app.cli.sandbox.PauseCommand;
import dev.firepit.app.cli.sandbox.PortsCommand;
import dev.firepit.app.cli.sandbox.PreviewCommand;
import dev.firepit.app.cli.sandbox.ResumeCommand;
import dev.firepit.app.cli.sandbox.RmCommand;
import dev.firepit.app.cli.sandbox.SuspendCommand;
import dev.firepit.app.cli.sandbox.UnmountCommand;
import dev.firepit.app.cli.sandbox.UpdateCommand;
import dev.firepit.app.cli.sandbox.UrlCommand;
import dev.firepit.app.cli.template.TemplateCommand;
import dev.firepit.app.cli.tenant.AuditCommand;
import dev.firepit.app.cli.tenant.KeyCommand;
import dev.firepit.app.cli.tenant.TenantCommand;
import dev.firepit.app.cli.tenant.UsageCommand;
import dev.firepit.app.cli.tenant.WebhookCommand;
import dev.firepit.app.cli.tenant.WhoamiCommand;
import dev.firepit.app.cli.terminal.ExitStatus;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.cli.volume.VolumeCommand;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import dev.firepit.base.host.ReleaseVersion;
import dev.firepit.base.host.StandardStreams.BrokenPipeException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.IVersionProvider;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ParseResult;
import picocli.CommandLine.RunLast;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.UnmatchedArgumentException;

/** The root command, and the one place where a failure becomes a line and an exit status. */
@Command(
        name = "firepit",
        description = "Runs commands in microVM sandboxes.",
        versionProvider = FirepitCommand.Version.class,
        mixinStandardHelpOptions = true,
        abbreviateSynopsis = true,
        usageHelpWidth = 100,
        scope = ScopeType.INHERIT,
        subcommands = {
            RunCommand.class,
            CreateCommand.class,
            LsCommand.class,
            ExecCommand.class,
            ShellCommand.class,
            LogsCommand.class,
            HistoryCommand.class,
            CpCommand.class,
            RmCommand.class,
            UpdateCommand.class,
            MountCommand.class,
            UnmountCommand.class,
            PauseCommand.class,
            SuspendCommand.class,
            ResumeCommand.class,
            CheckpointCommand.class,
            RollbackCommand.class,
            ForkCommand.class,
            DiffCommand.class,
            TemplateCommand.class,
            VolumeCommand.class,
            NetworkCommand.class,
            ApprovalsCommand.class,
            SecretCommand.class,
            TenantCommand.class,
            KeyCommand.class,
            HostCommand.class,
            WhoamiCommand.class,
            AuditCommand.class,
            UsageCommand.class,
            EventsCommand.class,
            WebhookCommand.class,
            PortsCommand.class,
            PreviewCommand.class,
            UrlCommand.class,
            ForwardCommand.class,
            E2bCommand.class,
            McpCommand.class,
            CaCommand.class,
            SetupCommand.class,
            ServeCommand.class,
            DownCommand.class,
            ParkCommand.class,
            BackupCommand.class,
            RestoreCommand.class,
            DoctorCommand.class,
            BenchCommand.class,
            CompletionCommand.class,
        })
public final class FirepitCommand {
    private static final String REPLACEMENT_CHARACTER = "\uFFFD";

    public static int execute(String... arguments) {
        if (List.of(arguments).equals(List.of("--version"))) {
            // Building the parser is most of what a command costs.
            System.out.println(new Version().getVersion()[0]);
            return 0;
        }
        return parser().execute(arguments);
    }

    static CommandLine parser() {
        return new CommandLine(new FirepitCommand())
                .setExpandAtFiles(false)
                .setCaseInsensitiveEnumValuesAllowed(true)
                .setAllowSubcommandsAsOptionParameters(true)
                .registerConverter(OptionalAmount.class, OptionalAmount::parse)
                .setExecutionStrategy(FirepitCommand::run)
                .setParameterExceptionHandler((failure, words) -> reportMisuse(failure))
                .setExecutionExceptionHandler((failure, command, parsed) -> reportFailure(failure, command));
    }

    private static int run(ParseResult parsed) {
        CommandLine command = parsed.asCommandLineList().getLast();
        if (!parsed.hasSubcommand() && parsed.originalArgs().isEmpty()) {
            command.usage(command.getErr());
            return command.getCommandSpec().exitCodeOnInvalidInput();
        }
        ParseResult group = parsed.subcommand();
        if (group != null && group.hasSubcommand() && !group.matchedArgs().isEmpty() && !group.isUsageHelpRequested()) {
            // Options before a subcommand would be parsed as the group's own, and then ignored.
            return reportMisuse(new ParameterException(
                    command, "options and arguments go after '%s'".formatted(command.getCommandName())));
        }
        if (wereDecodedLossily(parsed.originalArgs())) {
            return reportFailure(
                    new FirepitException(
                            INVALID_REQUEST,
                            "an argument can't be read as text; write it in UTF-8, and set LC_ALL=C.UTF-8"),
                    command);
        }
        return new RunLast().execute(parsed);
    }

    /** The runtime silently replaces bytes that its locale can't decode, which would run another command. */
    private static boolean wereDecodedLossily(List<String> arguments) {
        if (arguments.stream().noneMatch(word -> word.contains(REPLACEMENT_CHARACTER))) {
            return false;
        }
        try {
            String typed = Files.readString(Path.of("/proc/self/cmdline"), ISO_8859_1);
            return !typed.contains(new String(REPLACEMENT_CHARACTER.getBytes(UTF_8), ISO_8859_1));
        } catch (IOException e) {
            return true;
        }
    }

    private static int reportMisuse(ParameterException failure) {
        CommandLine command = failure.getCommandLine();
        String problem = String.valueOf(failure.getMessage());
        if (failure instanceof UnmatchedArgumentException unmatched && !unmatched.isUnknownOption()) {
            String what = command.getParent() == null ? "unknown command" : "unexpected argument";
            problem = "%s '%s'".formatted(what, unmatched.getUnmatched().getFirst());
        }
        String help =
                Hint.command((command.getCommandSpec().qualifiedName() + " --help").substring("firepit ".length()));
        Printer.note("%c%s; see `%s`".formatted(Character.toLowerCase(problem.charAt(0)), problem.substring(1), help));
        return command.getCommandSpec().exitCodeOnInvalidInput();
    }

    private static int reportFailure(Exception failure, CommandLine command) {
        int status = command.getCommandSpec().exitCodeOnExecutionException();
        switch (failure) {
            case BrokenPipeException _ -> status = ExitStatus.BROKEN_PIPE;
            case FirepitException refusal -> {
                Printer.note(refusal.getMessage());
                status = ExitStatus.of(refusal, status);
            }
            default -> {
                Printer.note("this is a bug; please report it with these lines:");
                failure.printStackTrace(command.getErr());
            }
        }
        return status;
    }

    static final class Version implements IVersionProvider {
        @Override
        public String[] getVersion() {
            return new String[] {"firepit " + ReleaseVersion.version()};
        }
    }
}
