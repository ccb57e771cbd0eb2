package qupath.ext.cervipath.ui;

import java.math.BigDecimal;
import javafx.scene.control.Label;
import javafx.scene.control.TextField;
import javafx.scene.layout.HBox;
import javafx.scene.layout.Region;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.ext.cervipath.bridge.Text;

/** A length in millimetres, which may be left empty. */
final class LengthField {
    final HBox node;

    private final TextField field;

    LengthField(String key, Double value, Runnable onChange) {
        field = new TextField(value == null ? "" : BigDecimal.valueOf(value).stripTrailingZeros().toPlainString());
        field.setId(key.replace('.', '-'));
        field.setPrefColumnCount(3);
        field.textProperty().subscribe(onChange);
        node = Controls.row(new Label(Text.of(key)), field, new Label(Text.of("sign.unit")));
        node.setMinWidth(Region.USE_PREF_SIZE);
    }

    /** Null if it is empty. */
    Double value() {
        var text = field.getText().strip().replace(',', '.');
        if (!text.matches("(\\d{1,4}\\.?\\d*|\\.\\d+)?")) {
            throw new CervipathException("error.sign.length", field.getText());
        }
        return text.isEmpty() ? null : Double.valueOf(text);
    }
}
