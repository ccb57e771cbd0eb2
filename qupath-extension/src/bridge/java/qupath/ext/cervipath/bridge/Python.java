package qupath.ext.cervipath.bridge;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Finding and calling a Python that has Cervipath. */
public final class Python {

    /** Where virtual environments, conda and the offline bundle keep theirs. */
    private static final List<String> INTERPRETERS = Places.WINDOWS
            ? List.of("Scripts/python.exe", "python.exe")
            : List.of("bin/python3", "bin/python", "python3");

    private Python() {}

    /** From what a user typed or pasted: the interpreter itself, or the folder of its environment. */
    public static Path at(String location) {
        try {
            // Windows' "Copy as path" adds quotes.
            var path = Path.of(location.strip().replaceAll("^\"|\"$", "")).toAbsolutePath();
            var found = Files.isRegularFile(path)
                    ? Optional.of(path)
                    : in(path).or(() -> in(path.resolve("cervipath-engine")));
            return found.orElseThrow(() -> new CervipathException("error.python.missing", location));
        } catch (InvalidPathException error) {
            throw new CervipathException("error.python.missing", location);
        }
    }

    /** The one beside a {@code cervipath} command on the PATH. */
    public static Optional<Path> onPath() {
        return program("cervipath").flatMap(command -> in(command.getParent())
                .or(() -> in(command.getParent().getParent())));
    }

    static Optional<Path> in(Path folder) {
        return INTERPRETERS.stream()
                .map(folder::resolve)
                .filter(Files::isRegularFile)
                .findFirst();
    }

    static Optional<Path> program(String name) {
        return Stream.of(System.getenv()
                        .getOrDefault("PATH", System.getenv().getOrDefault("Path", ""))
                        .split(File.pathSeparator))
                .map(folder -> new File(folder, Places.WINDOWS ? name + ".exe" : name))
                .filter(file -> file.isAbsolute() && file.isFile())
                .map(File::toPath)
                .findFirst();
    }

    /** Neither PYTHONPATH, the user's own packages nor the working folder can put other code in its place. */
    static List<String> cervipath(Path python, String... arguments) {
        return Stream.concat(
                        Stream.of(python.toString(), "-I", "-X", "utf8", "-m", "cervipath"), Stream.of(arguments))
                .toList();
    }
}
