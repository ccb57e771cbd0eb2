package qupath.ext.cervipath.ui;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.function.BiFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javafx.beans.value.ObservableValue;
import javafx.collections.FXCollections;
import javafx.scene.Node;
import javafx.scene.control.ButtonType;
import javafx.scene.control.CheckBox;
import javafx.scene.control.ComboBox;
import javafx.scene.control.Label;
import javafx.scene.control.ListView;
import javafx.scene.control.TextField;
import javafx.scene.input.KeyCode;
import javafx.scene.layout.FlowPane;
import javafx.scene.layout.VBox;
import qupath.ext.cervipath.Cervipath;
import qupath.ext.cervipath.bridge.Text;
import qupath.ext.cervipath.core.cases.CaseStatus;
import qupath.ext.cervipath.core.cases.Cases;
import qupath.ext.cervipath.core.cases.SlideStatus;
import qupath.ext.cervipath.core.engine.Engine;
import qupath.ext.cervipath.core.exchange.Exporter;
import qupath.ext.cervipath.core.results.Batch;
import qupath.ext.cervipath.core.results.Grade;
import qupath.ext.cervipath.core.review.Diagnosis;
import qupath.fx.dialogs.FileChoosers;
import qupath.lib.projects.ProjectImageEntry;

/** The worklist: grade what is new, and pick a case. */
final class CasesView {

    private static final int NO_GRADE_COLOR = 0xffffffff;

    final VBox node;

    private final Session session;
    private final Runnable onOpen;
    private final ListView<CaseStatus> list;
    private final TextField search = Controls.field("cases.search");
    private final CheckBox openOnly = Controls.named(new CheckBox(), "cases.open");
    private final Label counts = Controls.wrapped("", "hint");
    private List<CaseStatus> all = List.of();
    private boolean isGrouping;

    CasesView(Session session, ObservableValue<Boolean> isShowing, Runnable onOpen) {
        this.session = session;
        this.onOpen = onOpen;
        list = Controls.tallList("cases", 40, CasesView::line);
        list.setOnMouseClicked(event -> open(list.getSelectionModel().getSelectedItem()));
        list.setOnKeyPressed(event -> {
            if (event.getCode() == KeyCode.ENTER) {
                open(list.getSelectionModel().getSelectedItem());
            }
        });
        var grade = Controls.wide(Controls.button("grade.new", () -> grade(Cervipath::gradeNewOrStale)));
        var grading = Controls.row(grade, Controls.button("grade.project", () -> grade(Cervipath::gradeProject)));
        grading.disableProperty().bind(session.status.busy.or(session.classifier.isNull()));
        var noModel = Controls.wrapped(Text.of("cases.no.model"), "hint");
        Controls.showWhen(noModel, session.classifier.isNull());
        var links = new FlowPane(
                8,
                2,
                Controls.link("cases.group", this::group),
                Controls.link("export", this::export),
                Controls.link("evaluate", this::evaluate),
                Controls.link("audit", () -> AuditDialog.open(session)));
        links.disableProperty().bind(session.status.busy);
        search.textProperty().subscribe(this::filter);
        openOnly.selectedProperty().subscribe(this::filter);
        node = Controls.column("step", noModel, grading, Controls.row(search, openOnly), list, counts, links);
        session.onRefresh(() -> {

            if (isShowing.getValue()) {
                refresh();
            }
        });
    }

    /** Opens the first case that is still to be signed out, apart from the open one. False if there is none. */
    boolean openNext() {
        var entry = session.entry().orElse(null);
        refresh();
        var next = Stream.concat(list.getItems().stream(), all.stream())
                .filter(each -> each.state() != CaseStatus.State.SIGNED_OUT && !each.entries().contains(entry))
                .min(Comparator.comparing(each -> each.answer().isHeld()));
        next.ifPresent(this::open);
        return next.isPresent();
    }

    private void open(CaseStatus chosen) {
        if (chosen != null && session.open(chosen.entries().getFirst())) {
            onOpen.run();
        }
    }

    private void grade(BiFunction<Cervipath, String, Batch> which) {
        var classifier = session.classifier.get();
        session.run(api -> {
            var batch = which.apply(api, classifier);
            batch.check();
            return batch.results().isEmpty()
                    ? Text.of("grade.nothing")
                    : Text.of("grade.project.done", batch.results().size(), batch.counts());
        });
    }

    private void group() {
        var cases = new Cases(session.api().images());
        var key = Controls.wide(new ComboBox<>(FXCollections.observableList(cases.keys())));
        key.setId("case-key");
        key.setEditable(true);
        key.getEditor().setText(cases.key());
        var pattern = Controls.field("cases.pattern");
        pattern.setText(cases.pattern());
        var form = Controls.column(
                "form",
                Controls.wrapped(Text.of("cases.by.key"), "label"),
                key,
                Controls.wrapped(Text.of("cases.by.pattern"), "label"),
                pattern);
        if (Controls.confirms(Text.of("cases.question"), form, ButtonType.OK)) {
            var chosenKey = Objects.requireNonNullElse(key.getEditor().getText(), "").strip();
            var chosenPattern = pattern.getText().strip();
            session.run(api -> Text.of("cases.done", api.groupCases(chosenKey, chosenPattern).size()));
        }
    }

    private void export() {
        var folder = FileChoosers.promptForDirectory(
                Text.of("export.choose"), session.qupath.getProject().getPath().getParent().toFile());
        if (folder != null) {
            session.run(api -> {
                var out = Exporter.folderIn(folder.toPath());
                api.exportResults(out.toString());
                return Text.of("export.done", out);
            });
        }
    }

    private void evaluate() {
        var tables = FileChoosers.createExtensionFilter(Text.of("evaluate.tables"), ".csv", ".tsv", ".txt", ".xlsx", ".xlsm");
        var table = FileChoosers.promptForFile(Text.of("evaluate.choose"), tables);
        if (table != null) {
            var folder = session.qupath.getProject().getPath().resolveSibling("cervipath-evaluation");
            session.showPage(api -> api.evaluate(table.getPath(), folder.toString()));
        }
    }

    private static Node line(CaseStatus each) {
        boolean isMeasured = each.slides().stream().anyMatch(SlideStatus::isMeasuredOnly);
        var grade = each.grade().map(Grade::toString).orElse(Text.of(isMeasured ? "slide.measured" : "slide.ungraded"));
        var lead = each.diagnosis().orElse(grade);
        var color = each.diagnosis().map(Diagnosis::colorOf).or(() -> each.grade().map(Grade::color)).orElse(NO_GRADE_COLOR);
        var notes = new ArrayList<>(List.of(each.state().toString(), Text.counted("cases.slides", each.slides().size())));
        if (each.answer().isAmended()) {
            notes.add(Text.of("cases.amended"));
        }
        if (each.diagnosis().isPresent()) {
            var automatic = each.slides().stream().map(SlideStatus::automatic).filter(Objects::nonNull).min(Comparator.naturalOrder());
            automatic.ifPresent(worst -> notes.add(Text.of("cases.graded", worst)));
        }
        if (each.slides().stream().anyMatch(SlideStatus::hasLostReview)) {
            notes.add(Text.of("cases.lost"));
        }
        if (each.notGraded() > 0 && each.grade().isPresent()) {
            notes.add(Text.of("cases.incomplete", each.notGraded()));
        }
        if (each.answer().reviewAgain() != null) {
            notes.add(Text.of("cases.stale"));
        }
        return Controls.twoLines(Controls.line(color, each.name(), lead), String.join(" · ", notes));
    }

    private void refresh() {
        var cases = new Cases(session.api().images());
        all = session.project().isEmpty() ? List.of() : cases.list();
        if (!all.isEmpty() && !isGrouping && !session.status.busy.get() && !Engine.needsSetUp() && !cases.isCurrent()) {
            // After a failure it stays set, so that a pattern which fits nothing is not tried without end.
            isGrouping = true;
            session.quietly(Cervipath::cases, done -> isGrouping = false);
        }
        counts.setText(Stream.of(CaseStatus.State.values())
                .map(state -> all.stream().filter(each -> each.state() == state).count() + " " + state)
                .collect(Collectors.joining(", ")));
        filter();
    }

    private void filter() {
        var words = search.getText().strip().toLowerCase(Locale.ROOT);
        var shown = all.stream()
                .filter(each -> !openOnly.isSelected() || each.state() != CaseStatus.State.SIGNED_OUT)
                .filter(each -> Stream.concat(Stream.of(each.name()), each.entries().stream().map(ProjectImageEntry::getImageName))
                        .anyMatch(name -> name.toLowerCase(Locale.ROOT).contains(words)))
                .toList();
        if (!shown.equals(list.getItems())) {
            list.getItems().setAll(shown);
        }
        list.getSelectionModel().clearSelection();
        session.entry()
                .flatMap(entry -> shown.stream().filter(each -> each.entries().contains(entry)).findFirst())
                .ifPresent(list.getSelectionModel()::select);
    }
}
