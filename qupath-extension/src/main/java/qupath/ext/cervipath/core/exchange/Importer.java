package qupath.ext.cervipath.core.exchange;

import java.awt.image.BufferedImage;
import java.io.File;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.ext.cervipath.bridge.Disk;
import qupath.ext.cervipath.bridge.Json;
import qupath.ext.cervipath.bridge.Progress;
import qupath.ext.cervipath.bridge.Text;
import qupath.ext.cervipath.core.cases.States;
import qupath.ext.cervipath.core.images.Drawn;
import qupath.ext.cervipath.core.images.ProjectImages;
import qupath.ext.cervipath.core.images.Steps;
import qupath.ext.cervipath.core.results.Batch;
import qupath.ext.cervipath.core.results.Receipt;
import qupath.ext.cervipath.core.results.Result;
import qupath.ext.cervipath.core.results.Run;
import qupath.ext.cervipath.core.results.Scan;
import qupath.ext.cervipath.core.results.SlideFolder;
import qupath.ext.cervipath.core.review.Log;
import qupath.lib.images.ImageData;
import qupath.lib.projects.ProjectImageEntry;

/** Bringing a folder from {@code cervipath grade} onto the project's images. Only merging two reviews needs Python. */
public final class Importer {

    /** The images that a folder could be of. It is exact if its receipt names their very file. */
    private record Match(SlideFolder folder, List<ProjectImageEntry<BufferedImage>> entries, boolean isExact) {}

    private record Failure(String slide, String error) {}

    private final ProjectImages images;
    private final Path source;
    private final Progress progress;
    private final List<SlideFolder> folders;

    public Importer(ProjectImages images, Path source, Progress progress) {
        this.progress = progress;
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

    public Batch importAll() {
        var batch = new Batch(new ArrayList<>(), new ArrayList<>());
        var candidates = candidates();
        for (int index = 0; index < folders.size(); index++) {
            progress.stopIfCancelled();
            progress.update(Text.of("progress.import"), (double) index / folders.size());
            var folder = folders.get(index);
            try {
                var slide = folder.has(SlideFolder.FAILURE) ? failureIn(folder).slide() : resultIn(folder).slide();
                // A damaged receipt is refused here.
                Receipt.in(folder);
                var matches = candidates.get(index).entries();
                if (matches.size() != 1) {
                    throw new CervipathException(matches.isEmpty() ? "error.import.unknown" : "error.import.ambiguous", slide);
                }
                var entry = matches.getFirst();
                if (!folder.equals(folderFor(entry, candidates))) {
                    throw new CervipathException("error.import.unknown", slide);
                }
                takeReview(folder, entry);
                var result = resultIn(folder);
                images.update(entry, data -> store(folder, data));
                batch.results().add(result);
            } catch (CervipathException error) {
                batch.failures().add(error.getMessage());
            }
        }
        States.settle(images, images.entries(), progress);
        return batch;
    }

    /** Saving the data is left to the caller. */
    public Result importOnto(ImageData<BufferedImage> data) {
        var entry = images.entryOf(data).orElseThrow(() -> new CervipathException("error.image.none"));
        var folder = folderFor(entry, candidates());
        takeReview(folder, entry);
        var result = resultIn(folder);
        images.change(() -> store(folder, data));
        States.settle(images, List.of(entry), progress);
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

    private static Failure failureIn(SlideFolder folder) {
        return Json.read(folder.path().resolve(SlideFolder.FAILURE), Failure.class);
    }

    private static Result resultIn(SlideFolder folder) {
        if (folder.has(SlideFolder.FAILURE)) {
            var failure = failureIn(folder);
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

    /** Refuses the folder of another image. Its review is merged even if its result will not be taken. */
    private void takeReview(SlideFolder folder, ProjectImageEntry<BufferedImage> entry) {
        Scan.check(images, entry);
        var theirs = Receipt.scanOf(folder);
        boolean isOther = theirs.sample() == null
                ? Scan.in(SlideFolder.of(entry)).hasOtherFiles()
                : !theirs.couldBeOf(Scan.sampleOf(entry));
        boolean isOfEarlier = theirs.sample() != null && theirs.sample().equals(Scan.in(SlideFolder.of(entry)).sample());
        if (!isOther && !theirs.isStale() && theirs.image() != null && hasOtherSize(entry, theirs.image())) {
            throw new CervipathException("error.import.size", entry.getImageName());
        }
        if (folder.has(SlideFolder.REVIEW) && (!isOther || isOfEarlier)) {
            var sample = Scan.noted(entry).sample();
            var log = Log.of(entry);
            int events = log.events().size();
            var given = Receipt.logOf(folder, sample);
            boolean isPlainCopy = !log.exists() && Objects.equals(sample, given.scan().sample());
            var merged = isPlainCopy ? given.review() : Log.merge(List.of(log.stored(), given), progress);
            images.changeQuietly(() -> log.replace(merged, events));
        }
        if (isOther || theirs.hasOtherFiles()) {
            throw new CervipathException("error.import.changed", entry.getImageName());
        }
    }

    private static boolean hasOtherSize(ProjectImageEntry<BufferedImage> entry, Result.Image image) {
        return entry.getServerBuilder()
                .getMetadata()
                .filter(own -> own.getWidth() != image.width() || own.getHeight() != image.height())
                .isPresent();
    }

    private void store(SlideFolder folder, ImageData<BufferedImage> data) {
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
        images.entryOf(data).ifPresent(entry -> Exchanged.note(entry, folder));
        Steps.importResults(data, source);
    }
}
