package qupath.ext.cervipath.ui;

import java.awt.image.BufferedImage;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javafx.application.Platform;
import javafx.beans.value.ObservableValue;
import javafx.scene.control.ComboBox;
import javafx.scene.control.Label;
import javafx.scene.control.MenuButton;
import javafx.scene.control.MenuItem;
import javafx.scene.control.SeparatorMenuItem;
import javafx.scene.layout.VBox;
import qupath.ext.cervipath.bridge.Text;
import qupath.ext.cervipath.core.cases.CaseStatus;
import qupath.ext.cervipath.core.cases.SlideStatus;
import qupath.ext.cervipath.core.results.Result;
import qupath.ext.cervipath.core.results.Scan;
import qupath.ext.cervipath.core.results.SlideFolder;
import qupath.ext.cervipath.core.review.Diagnosis;
import qupath.lib.objects.PathObject;
import qupath.lib.projects.ProjectImageEntry;
import qupath.lib.regions.ImageRegion;

/** One case: its slides, the open slide's findings and margins, and the sign-out. */
final class ReviewView {

    final VBox node;
    final VBox buttons;
    final FindingsList findings;
    final MarginsSection margins;

    private final Session session;
    private final Label title = Controls.wide(Controls.wrapped("", "verdict"));
    private final Label decision = Controls.wrapped("", "decision");
    private final ComboBox<SlideStatus> slides = Controls.choice("review.slide", List.of(), ReviewView::words);
    private final Label detail = Controls.wrapped("", "hint");
    private boolean isFilling;
    private Object openedFor;

    ReviewView(Session session, ResultOverlay overlay, ObservableValue<Boolean> isShowing, Supplier<Boolean> openNextCase) {
        this.session = session;
        findings = new FindingsList(session, overlay, this::openNextSlide);
        margins = new MarginsSection(session, overlay);
        slides.valueProperty().subscribe((old, chosen) -> {
            if (!isFilling && chosen != null) {
                Platform.runLater(() -> open(chosen));
            }
        });
        var more = Controls.named(new MenuButton(), "review.more");
        more.getItems()
                .addAll(
                        item("case.report", entry -> session.showPage(api -> api.caseReport(entry))),
                        item("report", entry -> session.showPage(api -> api.report(entry))),
                        new SeparatorMenuItem(),
                        item("grade.image", this::gradeImage),
                        item("grade.selection", entry -> gradeSelection()));
        more.disableProperty().bind(session.status.busy);
        Controls.showWhen(decision, decision.textProperty().isNotEmpty());
        var signOut = new SignOutSection(session, isShowing, openNextCase);
        buttons = signOut.buttons;
        node = Controls.column(
                "step",
                Controls.row(title, more),
                decision,
                slides,
                detail,
                findings.node,
                margins.node,
                signOut.node,
                Controls.wrapped(Text.of("disclaimer"), "hint"));
        buttons.disableProperty().bind(node.disableProperty());
        session.onRefresh(this::refresh);
        session.onRefresh(() -> session.entry().ifPresent(entry -> noteOpening(entry, isShowing.getValue())));
    }

    /** An image that Cervipath has had nothing to do with is left alone, unless the pane is on show. */
    private void noteOpening(ProjectImageEntry<BufferedImage> entry, boolean isShowing) {
        var folder = SlideFolder.of(entry);
        var state = List.of(session.qupath.getImageData(), folder.resultVersion(), Scan.in(folder));
        if (!state.equals(openedFor) && (isShowing || folder.isUsed())) {
            openedFor = state;
            session.onlooker().open(entry);
            session.refresh();
        }
    }

    private MenuItem item(String key, Consumer<ProjectImageEntry<BufferedImage>> action) {
        return Controls.item(Text.of(key), () -> session.entry().ifPresent(action));
    }

    private void open(SlideStatus slide) {
        if (session.open(slide.entry())) {
            findings.startAtFirst();
        }
    }

    private void openNextSlide() {
        int place = slides.getSelectionModel().getSelectedIndex() + 1;
        if (place < slides.getItems().size()) {
            open(slides.getItems().get(place));
        } else {
            session.status.say(Text.of("review.end"), false);
        }
    }

    private void gradeImage(ProjectImageEntry<BufferedImage> entry) {
        var classifier = session.classifier.get();
        session.run(api -> {
            var grade = api.grade(entry, classifier).grade();
            Platform.runLater(findings::startAtFirst);
            return Text.of(api.images().shown(entry).isPresent() ? "grade.image.done" : "grade.image.closed", entry.getImageName(), grade);
        });
    }

    private void gradeSelection() {
        var data = session.qupath.getImageData();
        var selected = data.getHierarchy().getSelectionModel().getSelectedObjects().stream()
                .filter(object -> object.hasROI() && object.getROI().isArea())
                .map(PathObject::getROI)
                .toList();
        if (selected.isEmpty()) {
            session.status.say(Text.of("error.selection.empty"), true);
            return;
        }
        var box = ImageRegion.createInstance(selected);
        var classifier = session.classifier.get();
        session.run(api -> {
            var result = api.gradeRegion(data, classifier, box.getX(), box.getY(), box.getWidth(), box.getHeight());
            return Text.of(session.openImages().contains(data) ? "grade.selection.done" : "grade.selection.closed", result.grade());
        });
    }

    private static String words(SlideStatus slide) {
        var grade = slide.automatic() == null || slide.error() != null
                ? Text.of(slide.isMeasuredOnly() ? "slide.measured" : "slide.ungraded")
                : slide.automatic().toString();
        var name = slide.entry().getImageName();
        return slide.own() == null ? Text.of("slide.line", name, grade) : Text.of("slide.diagnosed", name, slide.own(), grade);
    }

    private void refresh() {
        var entry = session.entry().orElse(null);
        var whole = session.openCase().orElse(null);
        node.setDisable(entry == null);
        // First, so that a damaged file cannot leave the last image's grade on show.
        title.setText(Text.of("review.no.image"));
        title.setGraphic(null);
        decision.setText("");
        detail.setText("");
        fillSlides(whole, entry);
        if (whole == null) {
            return;
        }
        title.setText(whole.diagnosis().map(each -> Text.of("slide.line", whole.name(), each)).orElse(whole.name()));
        whole.diagnosis().ifPresent(each -> title.setGraphic(Controls.dot(Diagnosis.colorOf(each))));
        var status = SlideStatus.of(entry);
        var folder = SlideFolder.of(entry);
        var replaced = folder.replaced();
        var lines = Stream.of(
                folder.result().map(ReviewView::describe).orElse(Text.of("review.none")),
                replaced.isEmpty() ? null : Text.of("review.replaced", replaced.getLast()),
                status.hasLostReview() ? Text.of("review.lost", entry.getImageName()) : null,
                status.error() == null ? null : Text.of("review.failed", status.error()));
        detail.setText(lines.filter(Objects::nonNull).collect(Collectors.joining("\n")));
        var answer = whole.answer();
        if (answer.reviewAgain() != null) {
            decision.setText(Text.of("review.again", answer.reviewAgain()));
        } else if (answer.isHeld() || whole.state() == CaseStatus.State.SIGNED_OUT) {
            decision.setText(Text.of(answer.isHeld() ? "review.held" : answer.isAmended() ? "review.amended" : "review.signed"));
        }
        Scan.check(session.api().images(), entry);
    }

    /** A case's slides keep their order while it is open, so that stepping visits each once. */
    private void fillSlides(CaseStatus whole, ProjectImageEntry<BufferedImage> entry) {
        var before = slides.getItems().stream().map(SlideStatus::entry).toList();
        var listed = whole == null ? List.<SlideStatus>of() : whole.slides();
        if (whole != null && Set.copyOf(before).equals(Set.copyOf(whole.entries()))) {
            listed = before.stream().map(SlideStatus::of).toList();
        }
        isFilling = true;
        if (!listed.equals(slides.getItems())) {
            slides.getItems().setAll(listed);
        }
        slides.setValue(listed.stream().filter(each -> each.entry() == entry).findFirst().orElse(null));
        isFilling = false;
    }

    static String describe(Result result) {
        var lines = new ArrayList<String>();
        if (result.isGraded()) {
            lines.add(describeGrade(result));
        }
        if (result.isMeasurement()) {
            lines.addAll(MeasureSection.describe(result));
        }
        if (result.assessedShare() != null && result.assessedShare() < 0.995) {
            lines.add(Text.of("review.read", Math.floor(100 * result.assessedShare())));
        }
        result.warnings().forEach(each -> lines.add(Text.of("review.warning", each)));
        return String.join("\n", lines);
    }

    private static String describeGrade(Result result) {
        var grade = result.pattern() == null ? result.grade() : Text.of("review.pattern", result.grade(), result.pattern());
        var text = result.isMeasurement()
                ? Text.of("review.outlined", grade)
                : Text.of("review.detail", grade, result.provenance().classifierName().replaceFirst("\\.json$", ""));
        if (result.probability() != null) {
            text = Text.of("review.probability", text, Math.clamp(100 * result.probability(), 1, 99));
        }
        if (result.involvement() > 0) {
            text = Text.of("review.measured", text, 100 * result.involvement());
        }
        return result.provenance().synthetic() ? Text.of("review.synthetic", text) : text;
    }
}
