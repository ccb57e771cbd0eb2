package qupath.ext.cervipath.core.exchange;

import java.awt.image.BufferedImage;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.ext.cervipath.bridge.Disk;
import qupath.ext.cervipath.bridge.Json;
import qupath.ext.cervipath.bridge.Progress;
import qupath.ext.cervipath.bridge.Text;
import qupath.ext.cervipath.core.cases.CaseFolders;
import qupath.ext.cervipath.core.cases.Cases;
import qupath.ext.cervipath.core.engine.Engine;
import qupath.ext.cervipath.core.images.Drawn;
import qupath.ext.cervipath.core.images.ProjectImages;
import qupath.ext.cervipath.core.results.Receipt;
import qupath.ext.cervipath.core.results.Scan;
import qupath.ext.cervipath.core.results.SlideFolder;
import qupath.ext.cervipath.core.review.Log;
import qupath.lib.projects.ProjectImageEntry;

/** The project's results and reviews, as the folder that {@code cervipath grade} writes. */
public final class Exporter {

    private static final int LARGEST_TABLE_MB = 50;
    private static final List<String> RECORDS = List.of(
            SlideFolder.RESULT, SlideFolder.FAILURE, SlideFolder.REVIEW, SlideFolder.SCAN, SlideFolder.RECEIPT,
            SlideFolder.DRAWN, SlideFolder.CASE);
    private static final List<String> REVISED = List.of("cases.csv", "margins.csv", "evaluation.json", "evaluation.html");

    private final ProjectImages images;
    private final Progress progress;

    public Exporter(ProjectImages images, Progress progress) {
        this.images = images;
        this.progress = progress;
    }

    /** The chosen folder if it is empty or holds results, and else one inside it, so that nothing is strewn there. */
    public static Path folderIn(Path chosen) {
        var children = Disk.list(chosen);
        boolean holdsResults = children.stream()
                .map(SlideFolder::new)
                .anyMatch(folder -> folder.has(SlideFolder.RESULT) || folder.has(SlideFolder.FAILURE));
        return children.isEmpty() || holdsResults ? chosen : chosen.resolve("cervipath-results");
    }

    /** Every image gets a row, graded or not. Returns the page that lists them. */
    public Path export(Path out) {
        writeSlides(out);
        return writeSummary(out);
    }

    /** Exports too, since the evaluation links to the slides' reports. Returns its page. */
    public Path evaluate(Path table, Path out) {
        if (table.toFile().length() > LARGEST_TABLE_MB * 1_000_000L) {
            throw new CervipathException("error.table.size", table, LARGEST_TABLE_MB);
        }
        var diagnoses = Disk.read(table);
        var files = gather(writeSlides(out), List.of(SlideFolder.RESULT, SlideFolder.FAILURE, SlideFolder.REPORT));
        files.put(table.getFileName().toString(), diagnoses);
        try {
            Engine.bridge().evaluation(files, progress).forEach((name, content) -> Disk.write(out.resolve(name), content));
        } finally {
            writeSummary(out);
        }
        return out.resolve("evaluation.html");
    }

    /** The slide's report, with its review and margins. */
    public Path report(ProjectImageEntry<BufferedImage> entry) {
        if (!SlideFolder.of(entry).has(SlideFolder.REPORT)) {
            throw new CervipathException("error.review.ungraded", entry.getImageName());
        }
        return ownFolder().resolve(showCase(entry).folderName(entry)).resolve(SlideFolder.REPORT);
    }

    /** The report of the entry's case. */
    public Path caseReport(ProjectImageEntry<BufferedImage> entry) {
        return ownFolder().resolve(showCase(entry).summary().report());
    }

    /** One case at a time is kept for viewing, so that no page there is older than its review for long. */
    private CasePages showCase(ProjectImageEntry<BufferedImage> entry) {
        var entries = new Cases(images).current(progress).of(entry).entries();
        var files = CasePages.of(CaseFolders.of(images, entries, true), progress);
        Disk.delete(ownFolder());
        write(ownFolder(), entries, files, true);
        writeSummary(ownFolder());
        return files;
    }

    private Path ownFolder() {
        return images.project().getPath().toAbsolutePath().resolveSibling("cervipath").resolve("viewed-case");
    }

    private List<Path> writeSlides(Path out) {
        var cases = new Cases(images).current(progress).list();
        var folders = new ArrayList<Path>();
        for (int index = 0; index < cases.size(); index++) {
            progress.stopIfCancelled();
            progress.update(Text.of("progress.export"), (double) index / cases.size());
            var entries = cases.get(index).entries();
            var pages = pagesFor(out, entries);
            folders.addAll(write(out, entries, pages, cases.get(index).isNamed()));
            entries.stream()
                    .filter(entry -> SlideFolder.of(entry).has(SlideFolder.RESULT))
                    .forEach(entry -> Exchanged.note(entry, new SlideFolder(out.resolve(pages.folderName(entry)))));
        }
        return folders;
    }

    /** With the reviews that the folder has already, so that no colleague's is erased. */
    private CasePages pagesFor(Path out, List<ProjectImageEntry<BufferedImage>> entries) {
        var sent = CaseFolders.of(images, entries, true);
        var pages = CasePages.of(sent, progress);
        boolean isMerged = false;
        for (var entry : entries) {
            var target = new SlideFolder(out.resolve(pages.folderName(entry)));
            if (wouldEraseDrawings(entry, target)) {
                throw new CervipathException("error.export.drawn", out, entry.getImageName());
            }
            if (target.has(SlideFolder.REVIEW) && !holdsAllOf(Log.of(entry), new Log(target))) {
                if (!isOfSameSlide(entry, Receipt.scanOf(target))) {
                    throw new CervipathException("error.export.namesake", out, entry.getImageName());
                }
                var scan = Scan.noted(entry);
                var merged = Log.merge(List.of(Log.of(entry).stored(), Receipt.logOf(target, scan.sample())), progress);
                sent.put(entry.getID() + "/" + SlideFolder.REVIEW, Json.write(merged));
                sent.put(entry.getID() + "/" + SlideFolder.SCAN, Json.write(scan));
                isMerged = true;
            }
        }
        return isMerged ? CasePages.of(sent, progress) : pages;
    }

    private boolean wouldEraseDrawings(ProjectImageEntry<BufferedImage> entry, SlideFolder target) {
        return SlideFolder.of(entry).has(SlideFolder.RESULT)
                && !Exchanged.knows(entry, target)
                && Receipt.scanOf(target).couldBeOf(Scan.sampleOf(entry))
                && !images.read(entry, data -> Drawn.lacking(target, data)).isEmpty();
    }

    private static boolean holdsAllOf(Log own, Log other) {
        boolean hasOnlyEvents = Set.of("format_version", "events").containsAll(other.document().keySet());
        return hasOnlyEvents && own.events().containsAll(other.events());
    }

    /** Of the entry's image, or of one that it has had. */
    private static boolean isOfSameSlide(ProjectImageEntry<BufferedImage> entry, Scan other) {
        var folder = SlideFolder.of(entry);
        var earlier = Stream.concat(Stream.of(folder), folder.replaced().stream().map(SlideFolder::new));
        return other.couldBeOf(Scan.sampleOf(entry))
                || earlier.anyMatch(each -> other.sample().equals(Scan.in(each).sample()))
                || !Log.of(entry).events("image", other.sample()).isEmpty();
    }

    private static List<Path> write(
            Path out, List<ProjectImageEntry<BufferedImage>> entries, CasePages files, boolean withCaseReport) {
        var folders = new ArrayList<Path>();
        for (var entry : entries) {
            var folder = new SlideFolder(out.resolve(files.folderName(entry)));
            folders.add(folder.path());
            if (Receipt.in(folder).filter(receipt -> receipt.isOfNamesake(entry)).isPresent()) {
                throw new CervipathException("error.export.namesake", out, entry.getImageName());
            }
            if (wouldErase(SlideFolder.of(entry), folder)) {
                throw new CervipathException("error.export.method", out, entry.getImageName());
            }
            // An image that the project has not graded must not erase a grade from the command line.
            if (SlideFolder.of(entry).has(SlideFolder.RESULT) || !folder.has(SlideFolder.RECEIPT)) {
                folder.write(files.slideFiles(entry));
            }
        }
        if (withCaseReport) {
            Disk.write(out.resolve(files.summary().report()), files.files().get(files.summary().report()));
        }
        return folders;
    }

    /** A result by another method gives way only if it is an export, and has no grade or is still in the project. */
    private static boolean wouldErase(SlideFolder own, SlideFolder target) {
        var earlier = target.soundResult().orElse(null);
        if (earlier == null || own.result().filter(result -> !result.hasMethodOf(earlier)).isEmpty()) {
            return false;
        }
        var kept = own.replaced().stream().flatMap(path -> new SlideFolder(path).soundResult().stream());
        return target.has(SlideFolder.RECEIPT) || earlier.isGraded() && kept.noneMatch(earlier::hasMethodOf);
    }

    /** Of every slide in the folder, as on the command line. The engine decides which earlier tables stay. */
    private Path writeSummary(Path out) {
        var folders = Disk.list(out);
        var records = gather(folders, RECORDS);
        var withShapes = folders.stream()
                .filter(each -> new SlideFolder(each).has(SlideFolder.REVIEW) || new SlideFolder(each).has(SlideFolder.DRAWN));
        records.putAll(gather(withShapes.toList(), List.of(SlideFolder.OBJECTS)));
        var earlier = new SlideFolder(out).files(REVISED);
        records.putAll(earlier);
        var written = Engine.bridge().summary(records, progress);
        earlier.keySet().stream().filter(name -> !written.containsKey(name)).forEach(name -> Disk.delete(out.resolve(name)));
        written.forEach((name, content) -> {
            if (!Arrays.equals(content, earlier.get(name))) {
                Disk.write(out.resolve(name), content);
            }
        });
        return out.resolve("index.html");
    }

    private static Map<String, byte[]> gather(List<Path> folders, List<String> names) {
        var files = new HashMap<String, byte[]>();
        for (var folder : folders) {
            new SlideFolder(folder)
                    .files(names)
                    .forEach((name, content) -> files.put(folder.getFileName() + "/" + name, content));
        }
        return files;
    }
}
