package qupath.ext.cervipath.ui;

import java.time.OffsetDateTime;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javafx.beans.binding.Bindings;
import javafx.beans.property.ObjectProperty;
import javafx.beans.property.SimpleObjectProperty;
import javafx.beans.value.ObservableValue;
import javafx.scene.control.Button;
import javafx.scene.control.ComboBox;
import javafx.scene.control.Label;
import javafx.scene.control.TextField;
import javafx.scene.control.TitledPane;
import javafx.scene.layout.FlowPane;
import javafx.scene.layout.Region;
import qupath.ext.cervipath.bridge.Text;
import qupath.ext.cervipath.core.Grade;
import qupath.ext.cervipath.core.Result;
import qupath.ext.cervipath.core.ResultObjects;
import qupath.ext.cervipath.core.Review;
import qupath.ext.cervipath.core.SlideFolder;
import qupath.ext.cervipath.core.SlideStatus;

/** Step 4: look at each finding, then confirm or override the grade. */
final class ReviewSection {

    private static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern("d MMM yyyy, HH:mm");

    final TitledPane node;

    private final Session session;
    private final ObjectProperty<Result> result = new SimpleObjectProperty<>();
    private final Label verdict = Controls.wrapped("", "verdict");
    private final Label detail = Controls.wrapped("", "hint");
    private final Label decision = Controls.wrapped("", "decision");
    private final FlowPane legend = new FlowPane(10, 2);
    private final ComboBox<Grade> grade = new ComboBox<>();
    private final TextField comment = field("comment");
    private final Button save = Controls.wide(Controls.button("review.confirm", this::save));
    private List<Object> formShows = List.of();

    ReviewSection(Session session) {
        this.session = session;
        grade.setId("final-grade");
        grade.getItems().setAll(Grade.values());
        grade.setMinWidth(Region.USE_PREF_SIZE);
        grade.valueProperty().subscribe(this::nameButton);
        var reviewer = field("reviewer");
        reviewer.textProperty().bindBidirectional(session.reviewer);
        var report = Controls.link("report", this::openReport);
        report.disableProperty().bind(session.status.busy);
        var form = Controls.column(
                "form",
                comment,
                Controls.row(reviewer, grade, save),
                decision,
                Controls.wrapped(Text.of("disclaimer"), "hint"));
        Stream.of(form, report).forEach(part -> Controls.showWhen(part, result.isNotNull()));
        Stream.of(detail, decision)
                .forEach(label -> Controls.showWhen(label, label.textProperty().isNotEmpty()));
        Controls.showWhen(legend, Bindings.isNotEmpty(legend.getChildren()));
        node = Controls.section(
                "review",
                Controls.row(Controls.wide(verdict), report),
                detail,
                legend,
                new FindingsList(session).node,
                form);
        session.onRefresh(this::refresh);
    }

    ObservableValue<Result> result() {
        return result;
    }

    private static TextField field(String key) {
        var field = Controls.wide(new TextField());
        field.setId(key);
        field.setPromptText(Text.of("review." + key));
        field.setTooltip(Controls.tooltip(Text.of("review." + key)));
        field.setPrefColumnCount(7);
        return field;
    }

    private void nameButton() {
        boolean agrees = result.get() == null || Grade.named(result.get().grade()) == grade.getValue();
        save.setText(Text.of(agrees ? "review.confirm" : "review.override"));
    }

    private void save() {
        session.entry()
                .ifPresent(entry -> session.status.attempt(() -> session.api()
                        .reviewer(session.reviewer.get())
                        .decide(entry, grade.getValue().toString(), comment.getText())));
    }

    private void openReport() {
        session.entry().ifPresent(entry -> session.showPage(api -> api.report(entry)));
    }

    private void refresh() {
        legend.getChildren()
                .setAll(session.image().map(ResultObjects::lineClasses).orElse(List.of()).stream()
                        .map(line -> new Label(line.getName(), Controls.dot(line.getColor())))
                        .toList());
        // First, so that a damaged file cannot leave the last image's grade on show.
        verdict.setText(Text.of("review.none"));
        verdict.setGraphic(null);
        detail.setText("");
        var entry = session.entry().orElse(null);
        Result found = null;
        try {
            found = entry == null ? null : SlideFolder.of(entry).result().orElse(null);
        } finally {
            result.set(found);
        }
        if (entry != null) {
            var status = SlideStatus.of(entry);
            var replaced = SlideFolder.of(entry).replaced();
            var lines = Stream.of(
                    found == null ? null : describe(found),
                    replaced.isEmpty() ? null : Text.of("review.replaced", replaced.getLast()),
                    status.error() == null ? null : Text.of("review.failed", status.error()));
            detail.setText(lines.filter(Objects::nonNull).collect(Collectors.joining("\n")));
            if (found != null) {
                show(found, SlideFolder.of(entry).review().latest(), status);
            }
        }
    }

    private static String describe(Result result) {
        var classifier = result.provenance().classifierName().replaceFirst("\\.json$", "");
        var text = result.involvement() > 0
                ? Text.of("review.detail.measured", 100 * result.involvement(), classifier)
                : Text.of("review.detail", classifier);
        if (result.assessedShare() != null && result.assessedShare() < 0.995) {
            text = Text.of("review.read", text, Math.floor(100 * result.assessedShare()));
        }
        var lead = result.provenance().synthetic() ? Text.of("review.synthetic", text) : text;
        return Stream.concat(Stream.of(lead), result.warnings().stream().map(each -> Text.of("review.warning", each)))
                .collect(Collectors.joining("\n"));
    }

    private void show(Result shown, Optional<Review.Decision> latest, SlideStatus status) {
        var automatic = Grade.named(shown.grade());
        verdict.setText(
                shown.pattern() == null ? shown.grade() : Text.of("review.pattern", shown.grade(), shown.pattern()));
        verdict.setGraphic(Controls.dot(automatic.color()));
        decision.setText(latest.map(each -> describe(each, status)).orElse(""));
        // What the user is typing stays, unless the image or its grades have changed.
        var state = List.of(status.entry(), automatic, latest);
        if (!state.equals(formShows)) {
            formShows = List.copyOf(state);
            grade.setValue(status.standing().orElse(automatic));
            comment.setText(latest.map(Review.Decision::comment).orElse(""));
            nameButton();
        }
    }

    private static String describe(Review.Decision decision, SlideStatus status) {
        var key = decision.grade().equals(decision.automaticGrade()) ? "review.confirmed" : "review.overridden";
        var text = Text.of(
                key,
                decision.grade(),
                decision.reviewer(),
                OffsetDateTime.parse(decision.time()).format(TIME));
        if (SlideFolder.of(status.entry()).review().rescanned()) {
            return Text.of("review.rescanned", text);
        }
        return status.isStale() ? Text.of("review.stale", text, decision.automaticGrade()) : text;
    }
}
