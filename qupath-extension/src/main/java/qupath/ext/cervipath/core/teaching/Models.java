package qupath.ext.cervipath.core.teaching;

import java.io.File;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import qupath.ext.cervipath.bridge.Bridge;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.ext.cervipath.bridge.Classifier;
import qupath.ext.cervipath.bridge.Disk;
import qupath.ext.cervipath.bridge.Progress;
import qupath.ext.cervipath.bridge.Text;
import qupath.ext.cervipath.core.engine.Engine;
import qupath.ext.cervipath.core.images.ProjectImages;
import qupath.lib.classifiers.pixel.PixelClassifier;
import qupath.lib.common.GeneralTools;

/** A project's tissue models, as files: QuPath's own manager would drop the notes that Cervipath adds. */
public final class Models {

    private static final String FOREST = ".json";

    /** A network's name keeps it, since a forest may have the same stem. */
    private static final String NETWORK = ".onnx";

    private static final String CHOSEN = "Cervipath model";
    private static final String PREVIOUS = "Cervipath model before";
    private static final String IMPORTED = "Cervipath imported models";

    private final ProjectImages images;

    public Models(ProjectImages images) {
        this.images = images;
    }

    public static boolean isNetwork(String name) {
        return name.toLowerCase(Locale.ROOT).endsWith(NETWORK);
    }

    /** Newest first. */
    public List<String> names() {
        return Disk.list(folder()).stream()
                .filter(file -> file.getFileName().toString().matches("[^.].*\\.(json|onnx)"))
                .sorted(Comparator.comparing((Path file) -> file.toFile().lastModified()).reversed())
                .map(Models::nameOf)
                .toList();
    }

    /** The one that the project grades with. Until one is chosen, it is the newest. */
    public Optional<String> chosen() {
        var names = names();
        var stored = settings().get(CHOSEN);
        return stored == null ? names.stream().findFirst() : Optional.of(stored).filter(names::contains);
    }

    public void choose(String name) {
        var own = nameOf(own(name));
        images.change(() -> {
            chosen().filter(old -> !old.equals(own)).ifPresent(old -> settings().put(PREVIOUS, old));
            settings().put(CHOSEN, own);
        });
    }

    /** The one that was chosen before the present one. */
    public Optional<String> previous() {
        return Optional.ofNullable(settings().get(PREVIOUS)).filter(names()::contains).filter(name -> !chosen().equals(Optional.of(name)));
    }

    /** Saves a model under a new name, which it returns. The choice stays as it is. */
    public String add(byte[] model, boolean isNetwork) {
        var name = unusedName(isNetwork);
        images.change(() -> {
            chosen().ifPresent(this::choose);
            Disk.write(fileFor(name, isNetwork), model);
        });
        return name;
    }

    /** Copies the file into the project, once the engine has read it, and chooses it. Returns its name. */
    public String importFile(String path, Progress progress) {
        var source = Path.of(path).toAbsolutePath();
        var facts = Engine.bridge().open(source, progress).facts();
        if (facts.cannotGrade() != null) {
            throw new CervipathException("verbatim", facts.cannotGrade());
        }
        var stem = source.getFileName().toString().replaceFirst("(?i)\\.(json|onnx)$", "");
        var file = Stream.iterate(1, number -> number + 1)
                .map(number -> fileFor(number == 1 ? stem : stem + " " + number, Bridge.Method.NETWORK.equals(facts.recipe())))
                .filter(Files::notExists)
                .findFirst()
                .orElseThrow();
        chosen().ifPresent(this::choose);
        Disk.write(file, Disk.read(source));
        settings().merge(IMPORTED, facts.sha256(), (earlier, added) -> earlier + " " + added);
        choose(nameOf(file));
        return nameOf(file);
    }

    public void export(String name, String path) {
        var source = own(name);
        var ending = isNetwork(name) ? NETWORK : FOREST;
        Disk.write(Path.of(path.toLowerCase(Locale.ROOT).endsWith(ending) ? path : path + ending), Disk.read(source));
    }

    /** Returns the new name, which for a network ends in .onnx. */
    public String rename(String name, String wanted) {
        var source = own(name);
        var target = fileFor(wanted.strip(), isNetwork(name));
        boolean isChosen = chosen().equals(Optional.of(nameOf(source)));
        try {
            Files.move(source, target);
        } catch (FileAlreadyExistsException taken) {
            throw new CervipathException("error.classifier.taken", nameOf(target));
        } catch (IOException error) {
            throw new CervipathException("error.write", target, error);
        }
        settings().replace(PREVIOUS, nameOf(source), nameOf(target));
        if (isChosen) {
            choose(nameOf(target));
        }
        return nameOf(target);
    }

    /** No other model takes a chosen one's place unasked. */
    public void delete(String name) {
        var file = own(name);
        chosen().ifPresent(this::choose);
        Disk.delete(file);
    }

    /** When it was trained or imported. */
    public Instant dateOf(String name) {
        return Instant.ofEpochMilli(find(name).toFile().lastModified());
    }

    public boolean isImported(Classifier classifier) {
        return images.hasProject() && settings().getOrDefault(IMPORTED, "").contains(classifier.facts().sha256());
    }

    private String unusedName(boolean isNetwork) {
        var taken = names();
        return IntStream.iterate(taken.size() + 1, number -> number + 1)
                .mapToObj(number -> isNetwork ? "network-" + number + NETWORK : "forest-" + number)
                .filter(name -> !taken.contains(name))
                .findFirst()
                .orElseThrow();
    }

    /** By its name in the project, or by the path of a file elsewhere. */
    public Path find(String name) {
        if (name == null || name.isBlank()) {
            throw new CervipathException("error.classifier.unnamed", listing());
        }
        var candidates = images.hasProject() && GeneralTools.isValidFilename(name)
                ? Stream.of(fileFor(name, isNetwork(name)), fileFor(name, true))
                : Stream.<Path>empty();
        return candidates
                .filter(Files::isRegularFile)
                .findFirst()
                .or(() -> Optional.of(new File(name)).filter(File::isFile).map(file -> file.toPath().toAbsolutePath()))
                .orElseThrow(() -> new CervipathException("error.classifier.missing", name, listing()));
    }

    boolean holds(Path file) {
        return images.hasProject() && folder().equals(file.getParent());
    }

    Path fileFor(String name, boolean isNetwork) {
        if (!GeneralTools.isValidFilename(name) || name.startsWith(".") || isNetwork(name) && !isNetwork) {
            throw new CervipathException("error.classifier.name", name);
        }
        var ending = isNetwork ? NETWORK : FOREST;
        return folder().resolve(name.endsWith(ending) ? name : name + ending);
    }

    private Path own(String name) {
        var file = find(name);
        if (!holds(file)) {
            throw new CervipathException("error.classifier.missing", name, listing());
        }
        return file;
    }

    private String listing() {
        return !images.hasProject() || names().isEmpty() ? Text.of("none") : String.join(", ", names());
    }

    private Map<String, String> settings() {
        return images.project().getMetadata();
    }

    private Path folder() {
        return images.project().getPath().toAbsolutePath().resolveSibling(PixelClassifier.PROJECT_LOCATION);
    }

    private static String nameOf(Path file) {
        return file.getFileName().toString().replaceFirst("\\.json$", "");
    }
}
