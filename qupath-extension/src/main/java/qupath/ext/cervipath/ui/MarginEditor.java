package qupath.ext.cervipath.ui;

import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import javafx.scene.control.ComboBox;
import javafx.scene.layout.VBox;
import qupath.ext.cervipath.bridge.Text;
import qupath.ext.cervipath.core.review.Diagnosis;
import qupath.ext.cervipath.core.review.Form;

/** One margin as the pathologist states it. */
final class MarginEditor {
    final VBox node;

    private final ComboBox<String> margin =
            Controls.choice("sign.margin", Diagnosis.marginChoices("margin"), name -> Text.of("margin." + name));
    private final ComboBox<String> status = Controls.choice(
            "sign.status", openOr("status"), value -> value.isEmpty() ? Text.of("sign.status") : value);
    private final ComboBox<String> lesion = Controls.choice(
            "sign.lesion", openOr("lesion"), value -> value.isEmpty() ? Text.of("sign.lesion") : value);
    private final LengthField distance;
    private final ComboBox<String> reason;

    /** Its status is null if nothing is stated. */
    MarginEditor(Form.StatedMargin stated, Runnable onChange) {
        margin.setValue(stated.margin());
        status.setValue(Objects.requireNonNullElse(stated.status(), ""));
        lesion.setValue(Objects.requireNonNullElse(stated.lesion(), ""));
        distance = new LengthField("sign.distance", stated.distanceMm(), onChange);
        reason = Controls.suggesting("sign.margin.reason", Diagnosis.marginChoices("reason"), stated.reason());
        Stream.of(margin, status, lesion).forEach(box -> box.valueProperty().subscribe(onChange));
        reason.getEditor().textProperty().subscribe(onChange);
        var details = Controls.row(lesion, distance.node, reason);
        details.getStyleClass().add("details");
        Controls.showWhen(details, status.valueProperty().isNotEqualTo(""));
        node = Controls.column("stated-margin", Controls.row(margin, status), details);
    }

    static Form.StatedMargin unstated(String margin) {
        return new Form.StatedMargin(margin, null, null, null, "");
    }

    Optional<Form.StatedMargin> value() {
        return Optional.ofNullable(Controls.chosen(status))
                .map(stated -> new Form.StatedMargin(
                        margin.getValue(), Controls.chosen(lesion), stated, distance.value(), reason.getEditor().getText().strip()));
    }

    private static List<String> openOr(String field) {
        return Stream.concat(Stream.of(""), Diagnosis.marginChoices(field).stream()).toList();
    }
}
