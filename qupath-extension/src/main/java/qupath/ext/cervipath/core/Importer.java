package qupath.ext.cervipath.core;

import java.awt.image.BufferedImage;
import java.io.File;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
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

    /** The images that a folder could be of. It is exact if its receipt names their very file. */
    private record Match(SlideFolder folder, List<ProjectImageEntry<BufferedImage>> entries, boolean isExact) {}

    private record Failure(String slide, String error) {}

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
        var candidates = candidates();
        for (int index = 0; index < folders.size(); index++) {
            progress.stopIfCancelled();
            progress.update(Text.of("progress.import"), (double) index / folders.size());
            var folder = folders.get(index);
            try {
                var result = resultIn(folder);
                // A damaged receipt is refused here.
                Receipt.in(folder);
                var matches = candidates.get(index).entries();
                if (matches.size() != 1) {
                    throw new CervipathException(
                            matches.isEmpty() ? "error.import.unknown" : "error.import.ambiguous", result.slide());
                }
                if (!folder.equals(folderFor(matches.getFirst(), candidates))) {
                    throw new CervipathException("error.import.unknown", result.slide());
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
        var folder = folderFor(entry, candidates());
        var result = resultIn(folder);
        images.change(() -> store(folder, data));
        return result;
    }

    /** A namesake's result is never taken on a guess. */
    private SlideFolder folderFor(ProjectImageEntry<BufferedImage> entry, List<Match> candidates) {
        var all = candidates.stream()
                .filter(match -> match.entries().equals(List.of(entry)))
                .toList();
        var best = all.stream().anyMatch(Match::isExact)
                ? all.stream().filter(Match::isExact).toList()
                : all;
        if (best.size() != 1) {
            throw new CervipathException(
                    best.isEmpty() ? "error.import.absent" : "error.import.several", source, entry.getImageName());
        }
        return best.getFirst().folder();
    }

    /** One for each folder. */
    private List<Match> candidates() {
        var byFile = new HashMap<File, List<ProjectImageEntry<BufferedImage>>>();
        for (var entry : images.entries()) {
            Receipt.filesOf(entry).forEach(file -> byFile.computeIfAbsent(file, key -> new ArrayList<>())
                    .add(entry));
        }
        return folders.stream().map(folder -> matchOf(folder, byFile)).toList();
    }

    private Match matchOf(SlideFolder folder, Map<File, List<ProjectImageEntry<BufferedImage>>> byFile) {
        try {
            var receipt = Receipt.in(folder);
            var exact = receipt.map(Receipt::file).map(byFile::get).orElse(List.of());
            if (exact.size() == 1) {
                return new Match(folder, exact, true);
            }
            var record = folder.has(SlideFolder.FAILURE) ? SlideFolder.FAILURE : SlideFolder.RESULT;
            var slide = Json.read(folder.path().resolve(record), Failure.class).slide();
            var named = entriesFor(String.valueOf(slide)).stream()
                    .filter(entry -> receipt.isEmpty() || !receipt.get().isOfNamesake(entry))
                    .toList();
            return new Match(folder, named, false);
        } catch (CervipathException damaged) {
            // It must stop no other folder, and is reported in its turn.
            return new Match(folder, List.of(), false);
        }
    }

    private static Result resultIn(SlideFolder folder) {
        if (folder.has(SlideFolder.FAILURE)) {
            var failure = Json.read(folder.path().resolve(SlideFolder.FAILURE), Failure.class);
            throw new CervipathException("error.import.failed", failure.slide(), failure.error());
        }
        return folder.result().orElseThrow();
    }

    /** By the entry's name or, failing that, by its file's. */
    private List<ProjectImageEntry<BufferedImage>> entriesFor(String slide) {
        var entries = images.entries();
        var named = entries.stream()
                .filter(entry -> slide.startsWith(entry.getOriginalImageName()) && slide.equals(images.nameOf(entry)))
                .toList();
        return !named.isEmpty()
                ? named
                : entries.stream()
                        .filter(entry -> entry.getServerBuilder().getURIs().stream()
                                .anyMatch(uri -> String.valueOf(uri.getPath()).endsWith("/" + slide)))
                        .toList();
    }

    private void store(SlideFolder folder, ImageData<BufferedImage> data) {
        // A damaged review is refused here, before anything is written.
        folder.review();
        var run = Run.of(folder.files(), folder.path());
        var metadata = data.getServerMetadata();
        var image = run.result().image();
        if (image.width() != metadata.getWidth() || image.height() != metadata.getHeight()) {
            throw new CervipathException("error.import.size", run.result().slide());
        }
        if (!run.result().isGraded() && images.entryOf(data).map(SlideFolder::of).filter(SlideFolder::isGradedOtherwise).isPresent()) {
            throw new CervipathException("error.import.graded", run.result().slide());
        }
        run.store(images, data);
        Drawn.adopt(folder, data);
        Steps.importResults(data, source);
    }
}
