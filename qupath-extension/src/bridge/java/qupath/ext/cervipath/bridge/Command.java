package qupath.ext.cervipath.bridge;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** Running other programs, with no shell between. Their output goes to the log. */
final class Command {

    private static final int LARGEST_LOG_BYTES = 2_000_000;
    private static final int LAST_LINES = 4;

    private Command() {}

    static ProcessBuilder builder(List<String> command) {
        // QuPath's own folder may be a network share, which some Windows programs cannot start in.
        var builder = new ProcessBuilder(command).directory(Places.home().toFile());
        var proxy = System.getProperty("https.proxyHost");
        if (proxy != null) {
            // On macOS, Java takes this from the system's settings, which curl does not read.
            builder.environment()
                    .putIfAbsent("HTTPS_PROXY", "http://" + proxy + ":" + System.getProperty("https.proxyPort", "443"));
        }
        return builder;
    }

    /** Runs one step of the set-up to its end. */
    static void run(String step, List<String> command, Map<String, String> variables, Progress progress) {
        progress.update(step, -1);
        var log = Places.log();
        prepareLog(log);
        try {
            Files.writeString(log, "\n== " + step + "\n", StandardOpenOption.CREATE, StandardOpenOption.APPEND);
            long start = Files.size(log);
            var builder = builder(command).redirectErrorStream(true);
            builder.environment().putAll(variables);
            var process = builder.redirectOutput(ProcessBuilder.Redirect.appendTo(log.toFile()))
                    .start();
            try {
                process.getOutputStream().close();
                await(() -> !process.isAlive(), progress);
            } finally {
                stop(process);
            }
            if (process.exitValue() != 0) {
                throw new CervipathException("error.setup", step, lastWords(log, start), log);
            }
        } catch (IOException error) {
            throw new CervipathException("error.setup", step, error.getMessage(), log);
        }
    }

    static void await(BooleanSupplier isDone, Progress progress) {
        while (!isDone.getAsBoolean()) {
            progress.stopIfCancelled();
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(20));
        }
    }

    /** With its children: on Windows, an environment's python.exe only launches the real one. */
    static void stop(Process process) {
        var children = process.descendants().toList();
        children.forEach(ProcessHandle::destroy);
        process.destroy();
        process.onExit().completeOnTimeout(process, 5, TimeUnit.SECONDS).join();
        children.forEach(ProcessHandle::destroyForcibly);
        process.destroyForcibly().onExit().join();
    }

    /** Returns where new output will start. */
    static long prepareLog(Path log) {
        Disk.makeFolder(log.getParent());
        var file = log.toFile();
        return file.length() > LARGEST_LOG_BYTES && file.delete() ? 0 : file.length();
    }

    static String lastWords(Path log, long start) {
        var content = Disk.read(log);
        int from = (int) Math.min(start, content.length);
        var lines = new String(content, from, content.length - from, UTF_8)
                .lines()
                .filter(line -> !line.isBlank())
                .toList();
        var last = lines.subList(Math.max(0, lines.size() - LAST_LINES), lines.size());
        return String.join(" ", last.stream().map(String::strip).toList());
    }
}
