package qupath.ext.cervipath.core.review;

import com.google.gson.JsonObject;
import java.awt.image.BufferedImage;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.ext.cervipath.bridge.Json;
import qupath.ext.cervipath.bridge.Progress;
import qupath.ext.cervipath.bridge.Text;
import qupath.ext.cervipath.core.cases.CaseStatus;
import qupath.ext.cervipath.core.cases.Cases;
import qupath.ext.cervipath.core.cases.States;
import qupath.ext.cervipath.core.engine.Engine;
import qupath.ext.cervipath.core.images.ProjectImages;
import qupath.ext.cervipath.core.images.TissueClasses;
import qupath.ext.cervipath.core.results.Finding;
import qupath.ext.cervipath.core.results.Run;
import qupath.ext.cervipath.core.results.Scan;
import qupath.ext.cervipath.core.results.SlideFolder;
import qupath.lib.images.ImageData;
import qupath.lib.objects.PathObjectTools;
import qupath.lib.projects.ProjectImageEntry;

/** What a pathologist does with results. Each act is on disk at once, and only signing needs the engine. */
public final class Reviewer {
    private static final String SLIDE = "slide";
    private static final String CASE = "case";

    private final ProjectImages images;
    private final String name;
    private final Progress progress;

    public Reviewer(ProjectImages images, String name, Progress progress) {
        if (name == null || name.isBlank()) {
            throw new CervipathException("error.review.name");
        }
        this.images = images;
        this.name = name.strip().replaceAll("\\s+", " ");
        this.progress = progress;
    }

    /** Records that the slide was looked at: once for each reviewer, image and result. */
    public void open(ProjectImageEntry<BufferedImage> entry) {
        Scan.check(images, entry);
        var event = Act.by(name).event(entry, "opened", SLIDE, Map.of());
        boolean isKnown = Log.of(entry).events("kind", "opened").stream()
                .anyMatch(earlier -> Stream.of("author", "image", "automatic")
                        .allMatch(field -> Objects.equals(earlier.get(field), event.get(field))));
        if (!isKnown) {
            Log.of(entry).append(event);
        }
    }

    /** A diagnosis, or a grade, for this slide alone. It signs nothing out. */
    public void decide(ProjectImageEntry<BufferedImage> entry, String diagnosis, String comment) {
        decide(entry, diagnosis, comment, Map.of());
    }

    /** The items are {@code transformation_zone}, {@code gland_involvement} and {@code p16}. */
    public void decide(
            ProjectImageEntry<BufferedImage> entry, String diagnosis, String comment, Map<String, String> items) {
        var terms = Diagnosis.allIn(diagnosis);
        if (isHold(terms)) {
            record(List.of(entry), "hold", SLIDE, held(terms.getFirst(), comment, items));
            return;
        }
        var fields = Map.of("diagnoses", namesOf(terms), "items", checked(items), "comment", comment.strip());
        if (terms.size() > 1) {
            // Only the engine knows which go together.
            var event = Act.by(name).event(entry, "diagnosis", SLIDE, fields);
            Engine.bridge().review("record", Map.of("events", List.of(event)), JsonObject.class, progress);
        }
        record(List.of(entry), "diagnosis", SLIDE, fields);
    }

    /** Keeps the entry's case open until it is signed out. The note is private. */
    public void hold(ProjectImageEntry<BufferedImage> entry, String why, String note, Map<String, String> items) {
        var term = Diagnosis.named(why);
        if (term.isFinal()) {
            throw new CervipathException("error.diagnosis", why, Diagnosis.holdNames());
        }
        record(caseOf(entry).entries(), "hold", CASE, held(term, note, items));
    }

    /** A private note on the entry's case, which no report shows. */
    public void note(ProjectImageEntry<BufferedImage> entry, String note) {
        record(caseOf(entry).entries(), "note", CASE, Map.of("note", note.strip()));
    }

    /** For previewing and signing the whole form of the entry's case. */
    public Signing signing(ProjectImageEntry<BufferedImage> entry) {
        return new Signing(images, caseOf(entry), name, progress);
    }

    public String signOut(
            ProjectImageEntry<BufferedImage> entry, String diagnosis, String comment, Map<String, String> items) {
        return signOut(entry, diagnosis, comment, items, Text.of("sign.reason.none"));
    }

    /**
     * One diagnosis for the whole of the entry's case, with the reason if that amends it. The engine's questions become
     * warnings. Returns the signed text, or nothing for a term that holds the case.
     */
    public String signOut(
            ProjectImageEntry<BufferedImage> entry, String diagnosis, String comment, Map<String, String> items, String reason) {
        var terms = Diagnosis.allIn(diagnosis);
        if (isHold(terms)) {
            hold(entry, diagnosis, comment, items);
            return "";
        }
        var form = Form.of(namesOf(terms), checked(items), comment.strip());
        var signing = signing(entry);
        var shown = signing.preview(form, reason);
        shown.questions().forEach(question -> progress.warn(question.text()));
        return signing.sign(form, reason, shown);
    }

    public void accept(ProjectImageEntry<BufferedImage> entry, Finding finding) {
        mark(entry, finding, new Mark(Mark.Action.ACCEPTED, null));
    }

    /** It no longer counts for margins. The automatic grade stays as it is. */
    public void dismiss(ProjectImageEntry<BufferedImage> entry, Finding finding) {
        mark(entry, finding, new Mark(Mark.Action.DISMISSED, null));
    }

    /** The next teaching learns that class from the cells that gave rise to the finding. */
    public void reclassify(ProjectImageEntry<BufferedImage> entry, Finding finding, String tissue) {
        mark(entry, finding, new Mark(Mark.Action.RECLASSIFIED, TissueClasses.named(tissue).toString()));
    }

    public void restore(ProjectImageEntry<BufferedImage> entry, Finding finding) {
        mark(entry, finding, new Mark(Mark.Action.SEEN, null));
    }

    /** No object changes, so nothing need be saved but the review. */
    public void see(ProjectImageEntry<BufferedImage> entry, Finding finding) {
        if (finding.isOfSelection()) {
            finding.show(finding.shownMark());
        } else if (currentMarks(entry).filter(marks -> marks.of(finding).isEmpty()).isPresent()) {
            log(entry, finding, new Mark(Mark.Action.SEEN, null));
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
        for (var finding : currentMarks(entry).map(marks -> run.differences(data, marks)).orElse(List.of())) {
            boolean isDeleted = run.objects().contains(finding.object());
            log(entry, finding, isDeleted ? new Mark(Mark.Action.DELETED, null) : finding.shownMark());
        }
        return true;
    }

    /** Empty too for the result of an earlier image, whose findings say nothing of this one. */
    private static Optional<Marks> currentMarks(ProjectImageEntry<BufferedImage> entry) {
        var folder = SlideFolder.of(entry);
        return Scan.in(folder).isStale() ? Optional.empty() : Marks.known(folder);
    }

    private void mark(ProjectImageEntry<BufferedImage> entry, Finding finding, Mark mark) {
        Scan.check(images, entry);
        if (!finding.isOfSelection() && Scan.in(SlideFolder.of(entry)).isStale()) {
            throw new CervipathException("error.result.stale");
        }
        images.updateObjects(entry, data -> {
            if (!finding.isOfSelection()) {
                log(entry, finding, mark);
            }
            var hierarchy = data.getHierarchy();
            var shown = Finding.all(data).stream().filter(finding::isSameAs).toList();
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

    private void log(ProjectImageEntry<BufferedImage> entry, Finding finding, Mark mark) {
        var fields = new HashMap<String, Object>(Json.tree(mark).asMap());
        fields.putAll(Map.of(
                "grade", finding.grade().toString(),
                "reason", finding.reason(),
                "x_um", finding.xUm(),
                "y_um", finding.yUm(),
                "length_um", finding.lengthUm(),
                "place", finding.number()));
        if (mark.className() != null) {
            Run.stored(entry).map(run -> run.teachable(finding)).ifPresent(shape -> fields.put("teachable", shape));
        }
        var folder = SlideFolder.of(entry);
        var before = Marks.known(folder);
        Log.of(entry).append(Act.by(name).event(entry, "mark", SLIDE, fields));
        before.ifPresent(marks -> marks.with(finding, mark).keep(folder));
    }

    private void record(List<ProjectImageEntry<BufferedImage>> entries, String kind, String scope, Map<String, ?> fields) {
        entries.forEach(entry -> Scan.check(images, entry));
        var act = Act.by(name);
        images.changeQuietly(() -> {
            // All are read before any is written, so that a damaged file leaves no case half held.
            var events = new LinkedHashMap<Log, JsonObject>();
            entries.forEach(entry -> events.put(Log.of(entry), act.event(entry, kind, scope, fields)));
            events.forEach(Log::append);
        });
        States.settle(images, entries, progress);
    }

    private CaseStatus caseOf(ProjectImageEntry<BufferedImage> entry) {
        return new Cases(images).grouped(progress).of(entry);
    }

    private static boolean isHold(List<Diagnosis> terms) {
        return terms.size() == 1 && !terms.getFirst().isFinal();
    }

    private static List<String> namesOf(List<Diagnosis> terms) {
        return terms.stream().map(Diagnosis::name).toList();
    }

    private static Map<String, ?> held(Diagnosis term, String note, Map<String, String> items) {
        return Map.of("diagnosis", term.name(), "items", checked(items), "note", note.strip());
    }

    private static Map<String, String> checked(Map<String, String> items) {
        items.forEach((item, value) -> {
            if (!Diagnosis.items().getOrDefault(item, List.of()).contains(value)) {
                throw new CervipathException("error.review.item", item, value, Diagnosis.items());
            }
        });
        return items;
    }
}
