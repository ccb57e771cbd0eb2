package qupath.ext.cervipath.core;

import java.awt.image.BufferedImage;
import java.time.OffsetDateTime;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoUnit;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.ext.cervipath.bridge.Progress;
import qupath.lib.images.ImageData;
import qupath.lib.objects.PathObjectTools;
import qupath.lib.projects.ProjectImageEntry;

/** What a pathologist does with results. Each act is on disk at once, whether or not the image is saved. */
public final class Reviewer {

    private final ProjectImages images;
    private final String name;
    private final Progress progress;

    public Reviewer(ProjectImages images, String name, Progress progress) {
        if (name == null || name.isBlank()) {
            throw new CervipathException("error.review.name");
        }
        this.images = images;
        this.name = name.strip();
        this.progress = progress;
    }

    /** A diagnosis, or a grade, for this slide alone. Earlier ones are kept. */
    public void decide(ProjectImageEntry<BufferedImage> entry, String diagnosis, String comment) {
        decide(entry, diagnosis, comment, Map.of());
    }

    /** The items are {@code transformation_zone}, {@code gland_involvement} and {@code p16}. */
    public void decide(
            ProjectImageEntry<BufferedImage> entry, String diagnosis, String comment, Map<String, String> items) {
        record(List.of(entry), null, diagnosis, comment, items);
    }

    /** One diagnosis for the whole of the entry's case. Its open images are saved, with their margins. */
    public void signOut(
            ProjectImageEntry<BufferedImage> entry, String diagnosis, String comment, Map<String, String> items) {
        var entries = new Cases(images).current(progress).of(entry).entries();
        record(entries, entries.size(), diagnosis, comment, items);
    }

    public void accept(ProjectImageEntry<BufferedImage> entry, Finding finding) {
        mark(entry, finding, Review.Action.ACCEPTED, null);
    }

    /** It no longer counts for margins. The automatic grade stays as it is. */
    public void dismiss(ProjectImageEntry<BufferedImage> entry, Finding finding) {
        mark(entry, finding, Review.Action.DISMISSED, null);
    }

    /** The next teaching learns that class from the cells that gave rise to the finding. */
    public void reclassify(ProjectImageEntry<BufferedImage> entry, Finding finding, String tissue) {
        mark(entry, finding, Review.Action.RECLASSIFIED, TissueClasses.named(tissue).toString());
    }

    public void restore(ProjectImageEntry<BufferedImage> entry, Finding finding) {
        mark(entry, finding, Review.Action.SEEN, null);
    }

    /** No object changes, so nothing need be saved but the review. */
    public void see(ProjectImageEntry<BufferedImage> entry, Finding finding) {
        var review = SlideFolder.of(entry).review();
        if (review.markOf(finding).isEmpty()) {
            write(entry, review.with(finding, markFor(entry, finding, Review.Action.SEEN, null)));
        }
    }

    /**
     * Records what QuPath's own tools, or its undo, have done to the findings.
     *
     * @return false if the image has lost the run altogether, and needs it drawn again
     */
    public boolean follow(ProjectImageEntry<BufferedImage> entry, ImageData<BufferedImage> data, Run run) {
        if (!run.isDrawnOn(data)) {
            return false;
        }
        var review = SlideFolder.of(entry).review();
        var changed = run.differences(data, review);
        for (var finding : changed) {
            var action = run.objects().contains(finding.object()) ? Review.Action.DELETED : finding.shownAction();
            review = review.with(finding, markFor(entry, finding, action, finding.shownClass()));
        }
        if (!changed.isEmpty()) {
            write(entry, review);
        }
        return true;
    }

    private void mark(ProjectImageEntry<BufferedImage> entry, Finding finding, Review.Action action, String className) {
        var mark = markFor(entry, finding, action, className);
        images.updateObjects(entry, data -> {
            write(entry, SlideFolder.of(entry).review().with(finding, mark));
            var hierarchy = data.getHierarchy();
            var shown = Finding.all(data).stream().filter(mark::covers).toList();
            if (shown.isEmpty()) {
                var back = new Finding(PathObjectTools.transformObject(finding.object(), null, true), finding.calibration());
                back.object().getMetadata().putAll(finding.object().getMetadata());
                back.show(mark);
                hierarchy.addObject(back.object());
            } else {
                shown.forEach(each -> each.show(mark));
                hierarchy.fireObjectClassificationsChangedEvent(this, shown.stream().map(Finding::object).toList());
            }
        });
    }

    private Review.Mark markFor(
            ProjectImageEntry<BufferedImage> entry, Finding finding, Review.Action action, String className) {
        var teachable = className == null ? null : Run.stored(entry).map(run -> run.teachable(finding)).orElse(null);
        return new Review.Mark(
                action,
                finding.grade().toString(),
                finding.reason(),
                finding.xUm(),
                finding.yUm(),
                finding.lengthUm(),
                name,
                now(),
                className,
                teachable);
    }

    /** A large project's list takes a while to write, so it is written only if the slide's state has changed. */
    private void write(ProjectImageEntry<BufferedImage> entry, Review review) {
        var before = Map.copyOf(entry.getMetadata());
        SlideFolder.of(entry).write(review);
        SlideStatus.publishReview(entry, review);
        if (!before.equals(Map.copyOf(entry.getMetadata()))) {
            images.change(() -> {});
        }
    }

    private void record(
            List<ProjectImageEntry<BufferedImage>> entries,
            Integer caseSlides,
            String diagnosis,
            String comment,
            Map<String, String> items) {
        var term = Diagnosis.named(diagnosis);
        items.forEach((item, value) -> {
            if (!Diagnosis.items().getOrDefault(item, List.of()).contains(value)) {
                throw new CervipathException("error.review.item", item, value, Diagnosis.items());
            }
        });
        var time = now();
        entries.forEach(entry -> Scan.check(images, entry));
        images.change(() -> {
            // All are read before any is written, so that a damaged file leaves no case half signed.
            var reviews = new LinkedHashMap<ProjectImageEntry<BufferedImage>, Review>();
            for (var entry : entries) {
                var folder = SlideFolder.of(entry);
                var seen = folder.result().map(Result::grade).orElse(null);
                var decision = new Review.Decision(
                        term.name(), term.grade().toString(), seen, name, time, comment.strip(), items, caseSlides);
                reviews.put(entry, folder.review().with(decision));
            }
            entries.forEach(images::saveIfShown);
            reviews.forEach((entry, review) -> {
                SlideFolder.of(entry).write(review);
                SlideStatus.publish(images.project(), entry);
            });
        });
    }

    private static String now() {
        return OffsetDateTime.now().truncatedTo(ChronoUnit.SECONDS).format(DateTimeFormatter.ISO_OFFSET_DATE_TIME);
    }
}
