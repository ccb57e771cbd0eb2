package qupath.ext.cervipath.core.images;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.awt.image.BufferedImage;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Collectors;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.ext.cervipath.bridge.Disk;
import qupath.ext.cervipath.bridge.Text;
import qupath.lib.images.ImageData;
import qupath.lib.images.servers.ImageServerBuilder.ServerBuilder;
import qupath.lib.io.PathIO;
import qupath.lib.projects.Project;
import qupath.lib.projects.ProjectImageEntry;

/** Reading and changing a project's images, whether or not they are open. */
public final class ProjectImages {

    private final Project<BufferedImage> project;
    private final Workspace workspace;
    private final boolean wasOpen;

    /** The project is null for an image that has none. */
    public ProjectImages(Project<BufferedImage> project, Workspace workspace) {
        this.project = project;
        this.workspace = workspace;
        wasOpen = isOpen();
    }

    public boolean hasProject() {
        return project != null && project.getPath() != null;
    }

    public Project<BufferedImage> project() {
        if (!hasProject()) {
            throw new CervipathException("error.project.none");
        }
        return project;
    }

    public List<ProjectImageEntry<BufferedImage>> entries() {
        return List.copyOf(project().getImageList());
    }

    public Optional<ProjectImageEntry<BufferedImage>> entryOf(ImageData<BufferedImage> data) {
        return Optional.ofNullable(project == null || data == null ? null : project.getEntry(data));
    }

    /** Entries that share a name are told apart by their IDs. */
    public String nameOf(ProjectImageEntry<BufferedImage> entry) {
        var name = entry.getOriginalImageName();
        boolean isShared = entries().stream()
                .anyMatch(
                        other -> other != entry && other.getOriginalImageName().equals(name));
        return name(entry, isShared);
    }

    /** {@link #nameOf} each entry, in the project's order. */
    public Map<ProjectImageEntry<BufferedImage>, String> names() {
        var entries = entries();
        var counts = entries.stream()
                .collect(Collectors.groupingBy(ProjectImageEntry::getOriginalImageName, Collectors.counting()));
        var names = new LinkedHashMap<ProjectImageEntry<BufferedImage>, String>();
        entries.forEach(entry -> names.put(entry, name(entry, counts.get(entry.getOriginalImageName()) > 1)));
        return names;
    }

    private static String name(ProjectImageEntry<BufferedImage> entry, boolean isShared) {
        return entry.getOriginalImageName() + (isShared ? " (entry " + entry.getID() + ")" : "");
    }

    /** An open image's has any pixel size that is not yet saved. */
    public ServerBuilder<BufferedImage> builderOf(ProjectImageEntry<BufferedImage> entry) {
        return shown(entry).map(ImageData::getServerBuilder).orElseGet(entry::getServerBuilder);
    }

    public Optional<ImageData<BufferedImage>> shown(ProjectImageEntry<BufferedImage> entry) {
        return workspace.openImages().stream()
                .filter(data -> project.getEntry(data) == entry)
                .findFirst();
    }

    /** An open image counts as it is now, saved or not. */
    public <T> T read(ProjectImageEntry<BufferedImage> entry, Function<ImageData<BufferedImage>, T> reader) {
        var shown = shown(entry);
        if (shown.isPresent()) {
            return reader.apply(shown.get());
        }
        var data = load(entry);
        try {
            return reader.apply(data);
        } finally {
            ServerPixels.close(data);
        }
    }

    /** Saves the image too, unless it is open with other unsaved changes, which are the user's to keep or drop. */
    public void update(ProjectImageEntry<BufferedImage> entry, Consumer<ImageData<BufferedImage>> edit) {
        change(() -> edit(entry, edit));
    }

    /** The same, but the project's list of images is left for the caller to write. */
    public void updateObjects(ProjectImageEntry<BufferedImage> entry, Consumer<ImageData<BufferedImage>> edit) {
        changeQuietly(() -> edit(entry, edit));
    }

    /** Runs a change, and writes the project's list of images. */
    public void change(Runnable change) {
        changeQuietly(() -> {
            change.run();
            if (project != null) {
                try {
                    project.syncChanges();
                } catch (IOException error) {
                    throw new CervipathException("error.write", project.getPath(), error);
                }
            }
            workspace.showProject();
        });
    }

    /** One change at a time, and only in memory. */
    public void changeQuietly(Runnable change) {
        workspace.change(() -> {
            // If it has been opened again since, this stale copy would overwrite it.
            if (wasOpen && !isOpen()) {
                throw new CancellationException(Text.of("cancelled.project"));
            }
            change.run();
        });
    }

    public void saveIfShown(ProjectImageEntry<BufferedImage> entry) {
        shown(entry).filter(ImageData::isChanged).ifPresent(data -> {
            checkReadable(entry);
            save(entry, data);
        });
    }

    private void edit(ProjectImageEntry<BufferedImage> entry, Consumer<ImageData<BufferedImage>> edit) {
        boolean isShown = shown(entry).isPresent();
        if (isShown) {
            checkReadable(entry);
        }
        read(entry, data -> {
            // Merely reading a renamed entry marks it as changed.
            boolean hasUsersChanges = isShown && data.isChanged();
            edit.accept(data);
            if (!hasUsersChanges) {
                save(entry, data);
            }
            return null;
        });
    }

    /** Whether QuPath's window shows the project. */
    public boolean isOpen() {
        return project != null && workspace.project().orElse(null) == project;
    }

    private ImageData<BufferedImage> load(ProjectImageEntry<BufferedImage> entry) {
        checkReadable(entry);
        try {
            return entry.readImageData();
        } catch (IOException | RuntimeException error) {
            throw new CervipathException("error.image.open", entry.getImageName(), error.getMessage());
        }
    }

    /** QuPath opens an unreadable data file as an empty one, and saving that would destroy it. */
    private static void checkReadable(ProjectImageEntry<BufferedImage> entry) {
        if (entry.hasImageData()) {
            try {
                PathIO.readImageData(dataFile(entry), entry.getServerBuilder());
            } catch (IOException | RuntimeException error) {
                throw new CervipathException("error.image.data", entry.getImageName(), dataFile(entry));
            }
        } else if (hasLostData(entry)) {
            throw new CervipathException("error.image.lost", entry.getImageName(), dataFile(entry));
        }
    }

    /** QuPath's summary of the image lists annotations, but the file that held them is gone. */
    public static boolean hasLostData(ProjectImageEntry<BufferedImage> entry) {
        return !entry.hasImageData() && summary(entry).contains("\"Annotations\"");
    }

    /** The counts by class that QuPath writes whenever it saves an image, as text. */
    static String summary(ProjectImageEntry<BufferedImage> entry) {
        var file = entry.getEntryPath().resolve("summary.json");
        return Files.isRegularFile(file) ? new String(Disk.read(file), UTF_8) : "";
    }

    static Path dataFile(ProjectImageEntry<BufferedImage> entry) {
        return entry.getEntryPath().resolve("data.qpdata");
    }

    private static void save(ProjectImageEntry<BufferedImage> entry, ImageData<BufferedImage> data) {
        try {
            entry.saveImageData(data);
        } catch (IOException error) {
            throw new CervipathException("error.write", dataFile(entry), error);
        }
    }
}
