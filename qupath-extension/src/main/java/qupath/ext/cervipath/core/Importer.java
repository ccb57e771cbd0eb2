package qupath.ext.cervipath.core;

import java.awt.image.BufferedImage;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.ext.cervipath.bridge.Disk;
import qupath.ext.cervipath.bridge.Json;
import qupath.ext.cervipath.bridge.Progress;
import qupath.ext.cervipath.bridge.Text;
import qupath.lib.images.ImageData;
import qupath.lib.projects.ProjectImageEntry;

/** Bringing a folder from {@code cervipath grade} onto the project's images. It needs no Python. */
public final class Importer {

    private final ProjectImages images;
    private final Path source;
    private final List<SlideFolder> folders;

    public Importer(ProjectImages images, Path source) {
        this.images = images;
        this.source = source;
        folders = Stream.concat(Stream.of(source), Disk.list(source).stream())
                .map(SlideFolder::new)
                .filter(folder -> folder.has(SlideFolder.RESULT) || folder.has(SlideFolder.FAILURE))
                .toList();
        if (folders.isEmpty()) {
            throw new CervipathException("error.import.empty", source);
        }
    }

    public Batch importAll(Progress progress) {
        var batch = new Batch(new ArrayList<>(), new ArrayList<>());
        for (int index = 0; index < folders.size(); index++) {
            progress.stopIfCancelled();
            progress.update(Text.of("progress.import"), (double) index / folders.size());
            var folder = folders.get(index);
            try {
                var result = resultIn(folder);
                var matches = entriesFor(result);
                if (matches.size() != 1) {
                    throw new CervipathException(
                            matches.isEmpty() ? "error.import.unknown" : "error.import.ambiguous", result.slide());
                }
                images.update(matches.getFirst(), data -> store(folder, data));
                batch.results().add(result);
            } catch (CervipathException error) {
                batch.failures().add(error.getMessage());
            }
        }
        return batch;
    }

    /** Saving the data is left to the caller. */
    public Result importOnto(ImageData<BufferedImage> data) {
        var entry = images.entryOf(data).orElseThrow(() -> new CervipathException("error.image.none"));
        var folder = folders.stream()
                .filter(each -> !each.has(SlideFolder.FAILURE)
                        && entriesFor(resultIn(each)).equals(List.of(entry)))
                .findFirst()
                .orElseThrow(() -> new CervipathException("error.import.absent", source, entry.getImageName()));
        images.change(() -> store(folder, data));
        return resultIn(folder);
    }

    private static Result resultIn(SlideFolder folder) {
        if (folder.has(SlideFolder.FAILURE)) {
            var failure = Json.read(folder.path().resolve(SlideFolder.FAILURE), Failure.class);
            throw new CervipathException("error.import.failed", failure.slide(), failure.error());
        }
        return folder.result().orElseThrow();
    }

    private record Failure(String slide, String error) {}

    /** By the entry's name or, failing that, by its file's. */
    private List<ProjectImageEntry<BufferedImage>> entriesFor(Result result) {
        var entries = images.entries();
        var named = entries.stream()
                .filter(entry -> result.slide().startsWith(entry.getOriginalImageName())
                        && result.slide().equals(images.nameOf(entry)))
                .toList();
        return !named.isEmpty()
                ? named
                : entries.stream()
                        .filter(entry -> entry.getServerBuilder().getURIs().stream()
                                .anyMatch(uri -> String.valueOf(uri.getPath()).endsWith("/" + result.slide())))
                        .toList();
    }

    private void store(SlideFolder folder, ImageData<BufferedImage> data) {
        // A damaged review is refused here, before anything is written.
        folder.review();
        var run = Run.of(folder.files(), folder.path());
        var metadata = data.getServerMetadata();
        if (!run.result().image().equals(new Result.Image(metadata.getWidth(), metadata.getHeight()))) {
            throw new CervipathException("error.import.size", run.result().slide());
        }
        run.store(images, data);
        Steps.importResults(data, source);
    }
}
